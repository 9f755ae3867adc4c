package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// DefaultGroups is how many shard groups a lone node starts with. Each more thins the batches.
const DefaultGroups = 2

const aloneID = "dev"

// OpenAlone opens a node that is a whole cluster, with one replica of each group,
// and returns once it serves. An empty directory is initialized with the given
// number of shard groups; zero means the default, or what the directory has.
func OpenAlone(ctx context.Context, config Config, groups int) (*Node, error) {
	if groups < 0 || groups > place.MaxGroups {
		return nil, fmt.Errorf("%d shard groups were asked for; the number must be from 1 to %d", groups, place.MaxGroups)
	}
	n, err := openStorage(config)
	if err != nil {
		return nil, err
	}
	n.id = aloneID
	n.cluster = cluster.New(n.id, alone{n})
	if err := n.initAlone(ctx, groups); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// initAlone runs at every start. Each step is safe to repeat, so it also finishes what a crash interrupted.
func (n *Node) initAlone(ctx context.Context, groups int) error {
	proposed := &wire.Layout{Cluster: rand.Uint64(), Epoch: 1, StripeBits: n.config.StripeBits}
	var ids []uint32
	for id := range uint32(1 + cmp.Or(groups, DefaultGroups)) {
		proposed.Groups, ids = append(proposed.Groups, &wire.Layout_Group{Id: id, Replicas: []string{n.id}}), append(ids, id)
	}
	proposed.Owners = place.Assign(ids[1:])

	if err := n.found(proposed.Groups[0]); err != nil {
		return err
	}
	reply, err := n.cluster.Call(ctx, wire.Propose(place.Catalog, &wire.Command_Init{Init: &wire.Init{Layout: proposed}}))
	if err != nil {
		return err
	}
	layout := reply.Layout
	if have := len(layout.ShardGroups()); groups != 0 && groups != have {
		return fmt.Errorf("%s holds %d shard groups, not the %d asked for. Leave --groups out", n.config.Dir, have, groups)
	}
	n.cluster.Learn(layout)
	for _, group := range layout.ShardGroups() {
		if err := n.found(group); err != nil {
			return err
		}
	}
	for _, group := range layout.ShardGroups() {
		adopt := &wire.Adopt{Slots: layout.SlotsOf(group.Id).Bytes(), Epoch: 1}
		if _, err := n.cluster.Call(ctx, wire.Propose(group.Id, &wire.Command_Adopt{Adopt: adopt})); err != nil {
			return err
		}
	}
	return nil
}

// alone is the membership of a cluster of one.
type alone struct{ node *Node }

func (a alone) Peer(string) cluster.Peer  { return a.node }
func (a alone) CatalogReplicas() []string { return []string{a.node.id} }
