package rows

import (
	"github.com/tagshard/tagshard/internal/pace"
	"github.com/tagshard/tagshard/internal/place"
)

// amendedChanges is an Amended table's part of a checkpoint.
type amendedChanges[K comparable, V any] struct {
	table   *Amended[K, V]
	ledgers [place.Slots]ledger[K]
	// The slot that is being written.
	current ledger[K]
	keys    []K
}

func (a *Amended[K, V]) takeChanged() changedRows {
	taken := &amendedChanges[K, V]{table: a}
	for i := range a.slots {
		s := &a.slots[i]
		taken.ledgers[i], s.writing, s.changed = s.changed.snapshot(), s.changed, ledger[K]{}
	}
	return taken
}

func (c *amendedChanges[K, V]) count(slot place.Slot) int {
	c.current = c.ledgers[slot]
	c.keys = c.current.appendKeys(c.keys[:0])
	return len(c.keys)
}

func (c *amendedChanges[K, V]) appendKey(dst []byte, _ place.Slot, i int) []byte {
	return c.table.format.AppendKey(dst, c.keys[i])
}

func (c *amendedChanges[K, V]) appendRow(dst []byte, _ place.Slot, i int) []byte {
	return c.current.appendValue(dst, c.keys[i], c.table.merge)
}

func (c *amendedChanges[K, V]) written(uint32, *pace.Worker) {
	for i := range c.table.slots {
		s := &c.table.slots[i]
		s.mu.Lock()
		c.table.store.addDirty(-s.writing.bytes())
		s.writing = ledger[K]{}
		s.mu.Unlock()
	}
}

// amendedOverlay is an Amended table's part of a view.
type amendedOverlay[K comparable, V any] struct {
	table *Amended[K, V]
	view  *View
	// ledgers has each slot's older one before its newer.
	ledgers []ledger[K]
}

func (a *Amended[K, V]) overlay(view *View) overlay {
	o := &amendedOverlay[K, V]{table: a, view: view}
	for slot := int(view.start[0]); slot <= int(view.end[0]); slot++ {
		s := &a.slots[slot]
		s.mu.Lock()
		o.ledgers = append(o.ledgers, s.writing.snapshot(), s.changed.snapshot())
		s.mu.Unlock()
	}
	return o
}

func (o *amendedOverlay[K, V]) gather() map[string][]byte {
	gathered := map[string][]byte{}
	var stored []byte
	for _, l := range o.ledgers {
		for _, key := range l.appendKeys(nil) {
			if stored = o.table.format.AppendKey(stored[:0], key); o.view.covers(stored) {
				value := l.appendValue(nil, key, o.table.merge)
				if older, found := gathered[string(stored)]; found {
					value = o.table.merge.combine(older, value)
				}
				gathered[string(stored)] = value
			}
		}
	}
	return gathered
}

func (o *amendedOverlay[K, V]) release() {}
