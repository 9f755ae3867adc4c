package cluster

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// FirstEpoch is the epoch of a cluster's first layout.
const FirstEpoch = 1

// StripeBits makes a stripe as long as a roaring container.
const StripeBits = 16

// Plan returns the first layout of a new cluster. It needs at least as many nodes as replicas.
//
// A group's replicas go to as many zones as there are, and otherwise to the nodes
// that have the fewest. Its first replica is the one that should lead it.
func Plan(nodes []Member, groups, replicas int) *wire.Layout {
	layout := &wire.Layout{Cluster: rand.Uint64() | 1, Epoch: FirstEpoch, StripeBits: StripeBits}
	ids := make([]uint32, groups)
	for i := range ids {
		ids[i] = uint32(i + 1)
	}
	layout.Owners = place.Assign(ids)

	held, led := map[string]int{}, map[string]int{}
	// The catalog is placed last, since it has the least to do.
	for _, id := range append(ids, place.Catalog) {
		group, inZone, free := &wire.Layout_Group{Id: id}, map[string]int{}, slices.Clone(nodes)
		for i := range replicas {
			best := slices.MinFunc(free, func(a, b Member) int {
				leads := 0
				if i == 0 {
					leads = led[a.ID] - led[b.ID]
				}
				return cmp.Or(leads, inZone[a.Zone]-inZone[b.Zone], held[a.ID]-held[b.ID])
			})
			free = slices.DeleteFunc(free, func(node Member) bool { return node.ID == best.ID })
			group.Replicas = append(group.Replicas, best.ID)
			inZone[best.Zone]++
			held[best.ID]++
		}
		led[group.Replicas[0]]++
		layout.Groups = append(layout.Groups, group)
	}
	slices.SortFunc(layout.Groups, func(a, b *wire.Layout_Group) int { return cmp.Compare(a.Id, b.Id) })
	return layout
}
