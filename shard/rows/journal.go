package rows

import (
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// journalKeys bounds a journal. One that overflows is dropped, and its copy starts again.
const journalKeys = 1 << 22

// Journal lists the keys that have changed in some slots, so that a copy can catch up
// with writes. It is not replicated, and a store has at most one. Its methods need the
// lock, at least shared, and one caller at a time.
type Journal struct {
	store   *Store
	slots   place.Set
	changed map[string]struct{}
}

// StartJournal replaces the store's journal. It needs the lock exclusively.
func (s *Store) StartJournal(slots place.Set) *Journal {
	s.journal = &Journal{store: s, slots: slots, changed: map[string]struct{}{}}
	return s.journal
}

// StopJournal drops the store's journal. It needs the lock exclusively.
func (s *Store) StopJournal() { s.journal = nil }

// Intact reports whether the journal has seen every change since it began.
func (j *Journal) Intact() bool { return j.store.journal == j }

func (j *Journal) note(key []byte) {
	if !j.slots.Has(place.Slot(key[0])) {
		return
	}
	if _, noted := j.changed[string(key)]; !noted {
		j.changed[string(key)] = struct{}{}
	}
	if len(j.changed) > journalKeys {
		j.store.journal, j.changed = nil, nil
	}
}

// Take returns about maxBytes of the changed rows as they are now, and whether those were all.
func (j *Journal) Take(maxBytes int) (rows []*wire.Row, all bool) {
	for key := range j.changed {
		if maxBytes <= 0 {
			return rows, false
		}
		row := j.store.present([]byte(key))
		rows, maxBytes = append(rows, row), maxBytes-RowBytes(row)
		delete(j.changed, key)
	}
	return rows, true
}

// PerSlotRows returns the slots' rows of every PerSlot table. They change with each write, so no journal follows them.
func (j *Journal) PerSlotRows() (rows []*wire.Row) {
	for slot := range j.slots.All() {
		for _, kind := range j.store.perSlotKinds {
			rows = append(rows, j.store.present(AppendKey(nil, slot, kind)))
		}
	}
	return rows
}

func (s *Store) present(key []byte) *wire.Row {
	return &wire.Row{Key: key, Value: s.byKind[Kind(key[1])].appendStored(nil, key)}
}

// RowBytes weighs a row in a page. Storing one costs time beyond its bytes.
func RowBytes(row *wire.Row) int { return 128 + len(row.Key) + len(row.Value) }
