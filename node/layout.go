package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
)

// layoutFile is the node's copy of the layout, so that it can start its replicas
// with no catalog to ask. Once it exists the node belongs to that cluster for good.
const layoutFile = "LAYOUT"

const discoverEvery = 200 * time.Millisecond

// readLayout returns nil for a node that is in no cluster yet.
func (n *Node) readLayout() (*wire.Layout, error) {
	data, err := readFile(n.config.FS, n.config.Dir, layoutFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	layout := &wire.Layout{}
	if err == nil {
		err = layout.UnmarshalVT([]byte(data))
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", layoutFile, err)
	}
	return layout, nil
}

// offer answers a layout from an init or the catalog's leader. Only the first is adopted at
// once: a later one may drop the very replica whose rebalancer is waiting for the answer.
func (n *Node) offer(layout *wire.Layout) (stored *wire.Layout, err error) {
	if stored = n.hosted.Load(); stored == nil {
		return n.adopt(layout)
	}
	n.cluster.Learn(layout)
	return stored, nil
}

// adopt learns a layout, unless the node has a newer one or another cluster's. It stores
// the one that it then has, starts and drops its replicas by it, and returns it.
func (n *Node) adopt(offered *wire.Layout) (*wire.Layout, error) {
	n.hosting.Lock()
	defer n.hosting.Unlock()
	n.cluster.Learn(offered)
	layout, last := n.cluster.Known(), n.hosted.Load()
	if layout == last || n.life.Err() != nil {
		return layout, n.life.Err()
	}
	// A node that was drained while it ran goes on routing until it is stopped.
	if slices.Contains(layout.Removed, n.id) && (last == nil || !n.sawLeaving(last)) {
		return nil, n.removedError()
	}
	data, err := layout.MarshalVT()
	if err == nil {
		err = writeFile(n.config.FS, n.config.Dir, layoutFile, string(data))
	}
	if err != nil {
		return nil, fmt.Errorf("storing the layout: %w", err)
	}
	if err := n.dropUnnamed(layout); err != nil {
		return nil, err
	}
	for _, group := range layout.Groups {
		if !slices.Contains(group.Replicas, n.id) {
			continue
		}
		r, err := n.host(group, layout.StripeBits)
		// Every founder bootstraps with the same voters. A wiped node has a new id, so it is never among them.
		if err == nil && (layout.Epoch == cluster.FirstEpoch || group.Forming) {
			err = r.log.Bootstrap(group.Replicas)
		}
		if err != nil && !errors.Is(err, raftlog.ErrBootstrapped) {
			return nil, fmt.Errorf("starting group %d: %w", group.Id, err)
		}
	}
	n.hosted.Store(layout)
	return layout, nil
}

func (n *Node) removedError() error {
	return fmt.Errorf("node %s was removed from its cluster. To add it again, start it with an empty data directory", cluster.NameOf(n.id))
}

// checkNotRemoved stops a node that was drained, and then removed while it was down. Adopt cannot tell that from a removal while it runs.
func (n *Node) checkNotRemoved(ctx context.Context) {
	for n.cluster.Refresh(ctx) != nil {
		if event.Sleep(ctx, discoverEvery) != nil {
			return
		}
	}
	if slices.Contains(n.cluster.Known().Removed, n.id) {
		n.fail(n.removedError())
	}
}

// sawLeaving reports whether a layout had the node on its way out of every group that it was in.
func (n *Node) sawLeaving(layout *wire.Layout) bool {
	return !slices.ContainsFunc(layout.Groups, func(group *wire.Layout_Group) bool { return slices.Contains(group.Staying(), n.id) })
}

// dropUnnamed drops the replicas that the layout has no seat for, and what a crash left of earlier ones.
func (n *Node) dropUnnamed(layout *wire.Layout) error {
	replicas := *n.replicas.Load()
	groups := slices.Collect(maps.Keys(replicas))
	if n.hosted.Load() == nil {
		logged, err := n.logs.Groups()
		if err != nil {
			return err
		}
		groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups, logged, n.state.Groups()))))
	}
	for _, id := range groups {
		group, r := layout.Group(id), replicas[id]
		if slices.Contains(group.GetReplicas(), n.id) && (r == nil || r.seat == group.Seat(n.id)) {
			continue
		}
		if err := n.drop(id); err != nil {
			return fmt.Errorf("dropping group %d: %w", id, err)
		}
	}
	return nil
}

// settle gives the first layout to the catalog, and its slots to each group. Every
// founder does so at every start: it is safe to repeat, and finishes what a crash cut short.
func (n *Node) settle(ctx context.Context, layout *wire.Layout) error {
	if layout.Epoch != cluster.FirstEpoch {
		return nil
	}
	// The catalog comes last, since its leader may then change the layout.
	for _, group := range slices.Backward(layout.Groups) {
		request := wire.Propose(group.Id, &wire.Command_Init{Init: &wire.Init{Layout: layout}})
		if group.Id != place.Catalog {
			request = wire.Propose(group.Id, &wire.Command_Adopt{Adopt: &wire.Adopt{Slots: layout.SlotsOf(group.Id).Bytes(), Epoch: layout.Epoch}})
		}
		if _, err := n.cluster.CallWithin(ctx, limits.DefaultDeadline, request); err != nil {
			return err
		}
	}
	return nil
}

// followLayout waits until some node has a layout, then keeps this one's replicas in step with it.
func (n *Node) followLayout(ctx context.Context) {
	initialized := func(member cluster.Member) bool { return member.Cluster != 0 }
	for n.cluster.Known() == nil {
		if event.Sleep(ctx, discoverEvery) != nil {
			return
		}
		if slices.ContainsFunc(n.cluster.Members().Nodes(), initialized) {
			_ = n.cluster.Discover(ctx)
		}
	}
	for ctx.Err() == nil {
		changed := n.cluster.LayoutChanged.Next()
		layout, err := n.adopt(nil)
		if err != nil {
			if ctx.Err() == nil {
				n.fail(err)
			}
			return
		}
		if n.settle(ctx, layout) != nil {
			_ = event.Sleep(ctx, discoverEvery)
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
