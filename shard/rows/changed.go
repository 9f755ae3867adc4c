package rows

import (
	"runtime"
	"slices"
)

func (t *Table[K, V]) takeChanged() changedRows {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := changedEntries[K, V]{t, t.changed.entries}
	t.changed, t.writing = changeList[K, V]{}, t.changed
	for _, e := range taken.entries {
		e.owed = true
	}
	return taken
}

// changedEntries is one table's part of a checkpoint.
type changedEntries[K comparable, V any] struct {
	*Table[K, V]
	entries []*entry[K, V]
}

func (c changedEntries[K, V]) count() int { return len(c.entries) }

func (c changedEntries[K, V]) appendKey(dst []byte, i int) []byte {
	return c.format.AppendKey(dst, c.entries[i].key)
}

func (c changedEntries[K, V]) appendRow(dst []byte, i int) []byte {
	e := c.entries[i]
	if !e.owed {
		dst = append(dst, c.store.saved[e]...)
		delete(c.store.saved, e)
		return dst
	}
	e.owed = false
	return c.format.Append(dst, &e.row)
}

func (c changedEntries[K, V]) written(checkpoint uint32) {
	var value []byte
	prefix := c.store.flat.key()
	for chunk := range slices.Chunk(c.entries, rowsPerLock) {
		c.mu.Lock()
		for _, e := range chunk {
			if e.changedIn != checkpoint {
				continue // changed again since
			}
			e.changedIn = 0
			c.store.addDirty(-e.bytes)
			if c.format.Transient {
				value = c.format.Append(value[:0], &e.row)
				c.store.flat.set(c.format.AppendKey(prefix, e.key), value)
				delete(c.Table.entries, e.key)
			} else {
				c.store.db.budget.clean.Add(e.bytes)
			}
		}
		c.mu.Unlock()
		runtime.Gosched()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = changeList[K, V]{}
}
