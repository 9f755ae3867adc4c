package rows

import (
	"slices"

	"github.com/tagshard/tagshard/internal/pace"
	"github.com/tagshard/tagshard/internal/place"
)

func (t *Table[K, V]) takeChanged() changedRows {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := &changedEntries[K, V]{Table: t}
	t.changed, t.writing = changeList[K, V]{}, t.changed
	for i, e := range t.writing.entries {
		slot := t.writing.slots[i]
		e.owed, taken.bySlot[slot] = true, append(taken.bySlot[slot], e)
	}
	return taken
}

// changedEntries is one table's part of a checkpoint.
type changedEntries[K comparable, V any] struct {
	*Table[K, V]
	bySlot [place.Slots][]*entry[K, V]
}

func (c *changedEntries[K, V]) count(slot place.Slot) int { return len(c.bySlot[slot]) }

func (c *changedEntries[K, V]) appendKey(dst []byte, slot place.Slot, i int) []byte {
	return c.format.AppendKey(dst, c.bySlot[slot][i].key)
}

func (c *changedEntries[K, V]) appendRow(dst []byte, slot place.Slot, i int) []byte {
	e := c.bySlot[slot][i]
	if !e.owed {
		dst = append(dst, c.store.saved[e]...)
		delete(c.store.saved, e)
		return dst
	}
	e.owed = false
	return c.format.Append(dst, &e.row)
}

func (c *changedEntries[K, V]) written(checkpoint uint32, worker *pace.Worker) {
	for chunk := range slices.Chunk(c.writing.entries, rowsPerLock) {
		c.mu.Lock()
		for _, e := range chunk {
			if e.changedIn != checkpoint {
				continue // changed again since
			}
			e.changedIn = 0
			c.store.addDirty(-e.bytes)
			if c.format.Transient {
				c.entries.remove(e)
			} else {
				c.store.db.budget.clean.Add(e.bytes)
			}
		}
		c.mu.Unlock()
		worker.Rest()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = changeList[K, V]{}
}
