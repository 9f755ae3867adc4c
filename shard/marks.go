package shard

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/mark"
)

// CollectMarks returns the next delivery of a hop. See mark.Outbox.Collect.
func (g *Group) CollectMarks(hop mark.Hop, to place.Set, through *mark.Sequences, first place.Slot, maxBytes int) []byte {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	return g.outboxes[hop].Collect(to, through, first, maxBytes)
}

// LastMarks returns the newest sequence of each of the slots, and zero for the others.
func (g *Group) LastMarks(hop mark.Hop, slots place.Set) (*mark.Sequences, error) {
	last := new(mark.Sequences)
	return last, g.read(slots, func() {
		for slot := range slots.All() {
			last[slot] = g.outboxes[hop].Last(slot)
		}
	})
}

// BacklogBytes returns the memory that a hop's marks took after the last entry.
func (g *Group) BacklogBytes(hop mark.Hop) int64 { return g.backlogBytes[hop].Load() }
