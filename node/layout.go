package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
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

// adopt learns a layout, unless the node has a newer one or another cluster's. It
// stores the one that it then has, starts its replicas of it, and returns it.
func (n *Node) adopt(offered *wire.Layout) (*wire.Layout, error) {
	n.hosting.Lock()
	defer n.hosting.Unlock()
	n.cluster.Learn(offered)
	layout := n.cluster.Known()
	if layout == n.hosted || n.life.Err() != nil {
		return layout, n.life.Err()
	}
	data, err := layout.MarshalVT()
	if err == nil {
		err = writeFile(n.config.FS, n.config.Dir, layoutFile, string(data))
	}
	if err != nil {
		return nil, fmt.Errorf("storing the layout: %w", err)
	}
	for _, group := range layout.Groups {
		if !slices.Contains(group.Replicas, n.id) {
			continue
		}
		r, err := n.host(group.Id, layout.StripeBits)
		// Every founder bootstraps with the same voters. A wiped node has a new id, so it is never among them.
		if err == nil && layout.Epoch == cluster.FirstEpoch {
			err = r.log.Bootstrap(group.Replicas)
		}
		if err != nil && !errors.Is(err, raftlog.ErrBootstrapped) {
			return nil, fmt.Errorf("starting group %d: %w", group.Id, err)
		}
	}
	n.hosted = layout
	return layout, nil
}

// settle gives the first layout to the catalog, and its slots to each group. Every
// founder does so at every start: it is safe to repeat, and finishes what a crash cut short.
func (n *Node) settle(ctx context.Context, layout *wire.Layout) error {
	if layout.Epoch != cluster.FirstEpoch {
		return nil
	}
	for _, group := range layout.Groups {
		request := wire.Propose(group.Id, &wire.Command_Init{Init: &wire.Init{Layout: layout}})
		if group.Id != place.Catalog {
			request = wire.Propose(group.Id, &wire.Command_Adopt{Adopt: &wire.Adopt{Slots: layout.SlotsOf(group.Id).Bytes(), Epoch: layout.Epoch}})
		}
		if _, err := n.cluster.Call(ctx, request); err != nil {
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
