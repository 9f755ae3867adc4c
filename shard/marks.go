package shard

import (
	"bytes"
	"sync"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/mark"
)

// deliveries spares each delivery growing to its size.
var deliveries = sync.Pool{New: func() any { return new([]byte) }}

// CollectMarks returns the next delivery of a hop. See mark.Outbox.Collect.
func (g *Group) CollectMarks(hop mark.Hop, to place.Set, through *mark.Sequences, first place.Slot, maxBytes int) []byte {
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	space := deliveries.Get().(*[]byte)
	defer deliveries.Put(space)
	*space = g.outboxes[hop].Collect((*space)[:0], to, through, first, maxBytes)
	return bytes.Clone(*space)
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
