package balance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
)

// slotsPerMove is how many slots share the commits, and the pause, of one move.
const slotsPerMove = 8

// resize adds or drops groups, and gives each its share of the slots.
func (p *simulation) resize() error {
	wanted := cmp.Or(int(p.goal.Groups), len(p.layout.ShardGroups()))
	for len(p.layout.ShardGroups()) < wanted {
		replicas, free := len(p.layout.Replicas(place.Catalog)), p.eligible()
		if len(free) < replicas {
			return fmt.Errorf("a new group needs %d nodes that are up and not drained, and there are %d", replicas, len(free))
		}
		p.add(Move{Kind: AddGroup, Group: p.layout.LastGroup + 1, Replicas: cluster.Spread(p.layout, free, replicas)})
	}
	// The newest groups go, so a cluster that grows and shrinks again ends where it began.
	var ids []uint32
	for _, group := range p.layout.ShardGroups() {
		ids = append(ids, group.Id)
	}
	p.moveSlots(place.Reassign(p.layout.Owners, ids[:wanted]))
	for _, id := range ids[wanted:] {
		p.add(Move{Kind: DropGroup, Group: id})
	}
	return nil
}

func (p *simulation) moveSlots(owners []uint32) {
	var moves []Move
	for slot, to := range owners {
		from := p.layout.Owners[slot]
		if from == to {
			continue
		}
		i := slices.IndexFunc(moves, func(m Move) bool { return m.Group == from && m.ToGroup == to && len(m.Slots) < slotsPerMove })
		if i < 0 {
			i, moves = len(moves), append(moves, Move{Kind: MoveSlots, Group: from, ToGroup: to})
		}
		moves[i].Slots = append(moves[i].Slots, byte(slot))
	}
	for _, move := range moves {
		p.add(move)
	}
}
