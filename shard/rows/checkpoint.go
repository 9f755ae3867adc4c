package rows

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tagshard/tagshard/internal/pace"
	"github.com/tagshard/tagshard/internal/place"
)

// A checkpoint holds a lock for this much work at a time, so that it never stalls a write for long.
const (
	rowsPerLock  = 512
	bytesPerLock = 128 << 10
)

// mergedBytes is the size from which a row's amendments are worth reading it for. A bulk load
// is then stored as whole rows, which no read has to merge.
const mergedBytes = 832

// changedRows is one table's part of a checkpoint.
type changedRows interface {
	// count is called for each slot in turn, before the next two.
	count(slot place.Slot) int
	// appendKey appends the key of a slot's row i. Of rows with one key, the last holds.
	appendKey(dst []byte, slot place.Slot, i int) []byte
	// appendRow appends that row as it was when the checkpoint began. It needs the space's lock, shared.
	appendRow(dst []byte, slot place.Slot, i int) []byte
	// written marks the rows clean, unless they have changed again.
	written(checkpoint uint32, worker *pace.Worker)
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
	worker  *pace.Worker
}

// slotRows lists the changed rows of one slot.
type slotRows struct {
	slot place.Slot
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
	c.worker = c.store.db.pacer.Begin(c.store.urgency)
	defer c.worker.End()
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
	c.store.db.sublevels.Store(c.store.db.pebble.Metrics().Levels[0].Sublevels)
	for _, table := range c.tables {
		table.written(c.number, c.worker)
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
	var s slotRows
	for slot := range place.Slots {
		s = slotRows{place.Slot(slot), s.keys[:0], s.refs[:0]}
		for t, table := range c.tables {
			for i := range table.count(s.slot) {
				start := len(s.keys)
				s.keys = table.appendKey(append(s.keys, c.store.span.Start...), s.slot, i)
				s.refs = append(s.refs, rowRef{uint32(start), uint32(len(s.keys)), uint32(i), uint32(t)})
			}
		}
		if err := c.addSlot(tables, &s); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkpoint) addSlot(tables *ingestion, slot *slotRows) error {
	refs, keyOf := slot.refs, func(ref rowRef) []byte { return slot.keys[ref.keyStart:ref.keyEnd] }
	slices.SortFunc(refs, func(a, b rowRef) int { return cmp.Or(bytes.Compare(keyOf(a), keyOf(b)), int(b.index)-int(a.index)) })
	refs = slices.CompactFunc(refs, func(a, b rowRef) bool { return bytes.Equal(keyOf(a), keyOf(b)) })
	for len(refs) > 0 {
		c.worker.Rest()
		values, ends := c.values[:0], make([]int, 0, rowsPerLock)
		c.store.Lock.RLock()
		for len(ends) < min(len(refs), rowsPerLock) && len(values) < bytesPerLock {
			ref := refs[len(ends)]
			values = c.tables[ref.table].appendRow(values, slot.slot, int(ref.index))
			ends = append(ends, len(values))
		}
		c.store.Lock.RUnlock()
		start := 0
		for i, end := range ends {
			key, value := keyOf(refs[i]), values[start:end]
			if len(value) >= mergedBytes {
				value = c.store.whole(key, value)
			}
			if err := tables.add(key, value); err != nil {
				return err
			}
			start = end
		}
		refs, c.values = refs[len(ends):], values
	}
	return nil
}
