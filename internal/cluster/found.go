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
func Plan(nodes []Member, groups, replicas int) *wire.Layout {
	layout := &wire.Layout{Cluster: rand.Uint64() | 1, Epoch: FirstEpoch, StripeBits: StripeBits, LastGroup: uint32(groups)}
	ids := make([]uint32, groups)
	for i := range ids {
		ids[i] = uint32(i + 1)
	}
	layout.Owners = place.Assign(ids)
	// The catalog is placed last, since it has the least to do.
	for _, id := range append(ids, place.Catalog) {
		layout.Groups = append(layout.Groups, &wire.Layout_Group{Id: id, Replicas: Spread(layout, nodes, replicas)})
	}
	slices.SortFunc(layout.Groups, func(a, b *wire.Layout_Group) int { return cmp.Compare(a.Id, b.Id) })
	return layout
}

// Spread chooses among nodes for a new group's replicas: in as many zones as there
// are, and otherwise those that hold the fewest. The first is the one that should lead it.
func Spread(layout *wire.Layout, nodes []Member, replicas int) (chosen []string) {
	held, led := Load(layout)
	inZone, free := map[string]int{}, slices.Clone(nodes)
	for i := range replicas {
		best := slices.MinFunc(free, func(a, b Member) int {
			leads := 0
			if i == 0 {
				leads = led[a.ID] - led[b.ID]
			}
			return cmp.Or(leads, inZone[a.Zone]-inZone[b.Zone], held[a.ID]-held[b.ID])
		})
		free = slices.DeleteFunc(free, func(node Member) bool { return node.ID == best.ID })
		chosen = append(chosen, best.ID)
		inZone[best.Zone]++
	}
	return chosen
}

// Load returns how many replicas each node holds, and how many shard groups it should lead.
func Load(layout *wire.Layout) (held, led map[string]int) {
	held, led = map[string]int{}, map[string]int{}
	for _, group := range layout.Groups {
		for _, node := range group.Replicas {
			held[node]++
		}
		if group.Id != place.Catalog {
			led[group.Replicas[0]]++
		}
	}
	return held, led
}
