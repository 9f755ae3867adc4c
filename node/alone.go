package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/place"
)

// DefaultGroups is how many shard groups a lone node starts with. Each more thins the batches.
const DefaultGroups = 2

// aloneName is one that no member of a cluster can have, so neither opens the other's directory.
const aloneName = "(dev)"

// OpenAlone opens a node that is a whole cluster, with one replica of each group,
// and returns once it serves. An empty directory is initialized with the given
// number of shard groups; zero means the default, or what the directory has.
func OpenAlone(ctx context.Context, config Config, groups int) (*Node, error) {
	if groups < 0 || groups > place.MaxGroups {
		return nil, fmt.Errorf("%d shard groups were asked for; the number must be from 1 to %d", groups, place.MaxGroups)
	}
	n, err := openStorage(config, aloneName)
	if err != nil {
		return nil, err
	}
	n.cluster = cluster.New(n.id, alone{n})
	if err := n.logs.Alarm.Unless(func() error { return disk.Catch(func() error { return n.initAlone(ctx, groups) }) }); err != nil {
		return nil, errors.Join(n.explain(err), n.Close())
	}
	return n, nil
}

func (n *Node) initAlone(ctx context.Context, groups int) error {
	layout, err := n.readLayout()
	if err != nil {
		return err
	}
	if layout == nil {
		layout = cluster.Plan(n.cluster.Members().Nodes(), cmp.Or(groups, DefaultGroups), 1)
		layout.StripeBits = cmp.Or(n.config.StripeBits, layout.StripeBits)
	}
	if have := len(layout.ShardGroups()); groups != 0 && groups != have {
		return fmt.Errorf("%s holds %d shard groups, not the %d asked for. Leave --groups out, and change the number with \"tagshard admin groups\"", n.config.Dir, have, groups)
	}
	if _, err := n.adopt(layout); err != nil {
		return err
	}
	n.background.Go(n.guarded(func() { n.followLayout(n.life) }))
	return n.settle(ctx, layout)
}

// alone is the membership of a cluster of one.
type alone struct{ node *Node }

func (a alone) Peer(string) cluster.Peer { return a.node }
func (a alone) Nodes() []cluster.Member  { return []cluster.Member{{ID: a.node.id, Up: true}} }
func (a alone) SetCluster(uint64)        {}
