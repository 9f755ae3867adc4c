package rows

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tagshard/tagshard/internal/place"
)

// A checkpoint holds a lock for this much work at a time, so that it never stalls a write for long.
const (
	rowsPerLock  = 512
	bytesPerLock = 128 << 10
)

// changedRows is one table's part of a checkpoint.
type changedRows interface {
	count() int
	appendKey(dst []byte, i int) []byte
	// appendRow appends row i as it was when the checkpoint began. It needs the space's lock, shared.
	appendRow(dst []byte, i int) []byte
	// written marks the rows clean, unless they have changed again.
	written(checkpoint uint32)
}

// checkpoint writes the rows that had changed when it began, while later entries
// are applied. Nothing is copied up front: a row that is about to change again
// saves its old encoding, if the checkpoint has not reached it yet.
type checkpoint struct {
	store   *Store
	number  uint32
	applied uint64
	tables  []changedRows
	expired []pebble.KeyRange
	values  []byte // a buffer
}

// slotRows lists the changed rows of one slot.
type slotRows struct {
	keys []byte
	refs []rowRef
}

// rowRef locates a changed row and its key.
type rowRef struct{ keyStart, keyEnd, index, table uint32 }

// BeginCheckpoint marks the present state for writing. The returned function makes
// it durable; it may run beside Change, and must return before the next BeginCheckpoint.
func (s *Store) BeginCheckpoint() (commit func() error) {
	s.Lock.Lock()
	defer s.Lock.Unlock()
	c := &checkpoint{store: s, number: s.checkpoint, applied: s.Applied(), expired: s.expired}
	for _, t := range s.tables {
		c.tables = append(c.tables, t.takeChanged())
	}
	s.checkpoint++
	s.saved, s.expired = map[any][]byte{}, nil
	s.logBytes.Store(0)
	s.checkpointing.Store(true)
	return c.commit
}

func (c *checkpoint) commit() error {
	tables := c.store.db.newIngestion()
	defer tables.discard()
	if err := tables.add(c.store.span.Start, binary.AppendUvarint(nil, c.applied)); err != nil {
		return err
	}
	if err := c.addRows(tables); err != nil {
		return err
	}
	if err := tables.commit(nil); err != nil {
		return err
	}
	for _, table := range c.tables {
		table.written(c.number)
	}
	c.store.checkpointing.Store(false)
	// Only now is it certain that no replay will look for these keys.
	for _, span := range c.expired {
		if err := c.store.db.pebble.DeleteRange(span.Start, span.End, pebble.NoSync); err != nil {
			return err
		}
	}
	return nil
}

// addRows sorts and writes a slot at a time. A slot's keys fit the processor's
// cache, and writes get a turn at the processor in between.
func (c *checkpoint) addRows(tables *ingestion) error {
	var slots [place.Slots]slotRows
	var key []byte
	for t, table := range c.tables {
		for i := range table.count() {
			key = table.appendKey(key[:0], i)
			s := &slots[key[0]]
			start := len(s.keys)
			s.keys = append(append(s.keys, c.store.span.Start...), key...)
			s.refs = append(s.refs, rowRef{uint32(start), uint32(len(s.keys)), uint32(i), uint32(t)})
		}
	}
	for i := range slots {
		if err := c.addSlot(tables, &slots[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkpoint) addSlot(tables *ingestion, slot *slotRows) error {
	refs, keyOf := slot.refs, func(ref rowRef) []byte { return slot.keys[ref.keyStart:ref.keyEnd] }
	slices.SortFunc(refs, func(a, b rowRef) int { return bytes.Compare(keyOf(a), keyOf(b)) })
	for len(refs) > 0 {
		runtime.Gosched()
		values, ends := c.values[:0], make([]int, 0, rowsPerLock)
		c.store.Lock.RLock()
		for len(ends) < min(len(refs), rowsPerLock) && len(values) < bytesPerLock {
			ref := refs[len(ends)]
			values = c.tables[ref.table].appendRow(values, int(ref.index))
			ends = append(ends, len(values))
		}
		c.store.Lock.RUnlock()
		start := 0
		for i, end := range ends {
			if err := tables.add(keyOf(refs[i]), values[start:end]); err != nil {
				return err
			}
			start = end
		}
		refs, c.values = refs[len(ends):], values
	}
	return nil
}
