package rows

import (
	"fmt"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// movable is a table whose rows can be read and written by their stored keys, as views and slot moves need.
type movable interface {
	overlay(view *View) overlay
	// appendStored appends the present encoding of a row.
	appendStored(dst, key []byte) []byte
	// prepare decodes a row, and returns the function that stores it.
	prepare(key, value []byte) (store func(), err error)
}

func (s *Store) tableOf(key []byte) (movable, error) {
	if len(key) < KindBytes || s.byKind[Kind(key[1])] == nil {
		return nil, fmt.Errorf("no table has the key %q", key)
	}
	return s.byKind[Kind(key[1])], nil
}

// Install stores rows as they were read from another store, or none if one is malformed.
// It needs the lock exclusively.
func (s *Store) Install(rows []*wire.Row) error {
	stores := make([]func(), len(rows))
	for i, row := range rows {
		table, err := s.tableOf(row.GetKey())
		if err == nil {
			stores[i], err = table.prepare(row.Key, row.Value)
		}
		if err != nil {
			return fmt.Errorf("the row with key %q: %w", row.GetKey(), err)
		}
	}
	for _, store := range stores {
		store()
	}
	return nil
}

func (p *PerSlot[V]) appendStored(dst, key []byte) []byte {
	return p.appendRow(dst, place.Slot(key[0]))
}

func (p *PerSlot[V]) prepare(key, value []byte) (store func(), err error) {
	var row V
	slot := place.Slot(key[0])
	if len(value) > 0 {
		row, err = p.format.Decode(value)
	}
	return func() {
		if *p.Edit(slot) = row; len(value) == 0 {
			p.absent.Add(slot)
		}
	}, err
}

// SlotBytes estimates what copying a slot would send.
func (s *Store) SlotBytes(slot place.Slot) uint64 {
	start, end := SlotRange(slot)
	s.Lock.RLock()
	view := s.View(start, end)
	s.Lock.RUnlock()
	defer view.Close()
	size, err := s.db.pebble.EstimateDiskUsage(append(s.Key(), start...), append(s.Key(), end...))
	Must(err)
	view.gather()
	for _, row := range view.changed {
		size += uint64(len(row.key) + len(row.value))
	}
	return size
}

// SlotRange returns the keys of all of a slot's rows, but for its ownership, which is each group's own.
func SlotRange(slot place.Slot) (start, end []byte) {
	return AppendKey(nil, slot, Ownership+1), AppendKey(nil, slot, 0xff)
}

// DropDerived forgets what was worked out from the rows. It needs the lock exclusively.
func (s *Store) DropDerived() {
	for _, cache := range s.derived {
		cache.reload()
	}
}
