package rows

import (
	"slices"

	"github.com/tagshard/tagshard/internal/place"
)

// changeList lists changed entries. It only grows, so a copy is a snapshot of it.
type changeList[K comparable, V any] struct {
	entries []*entry[K, V]
	// slots lets a view find its few entries without touching all the others.
	slots []place.Slot
}

// tableOverlay is a Table's part of a view.
type tableOverlay[K comparable, V any] struct {
	table *Table[K, V]
	view  *View
	// lists has the newer first, since a key in both may have a dead entry in the older.
	lists [2]changeList[K, V]
	saved map[string][]byte
	key   []byte // a buffer
}

func (t *Table[K, V]) overlay(view *View) overlay {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := &tableOverlay[K, V]{table: t, view: view, lists: [...]changeList[K, V]{t.changed, t.writing}, saved: map[string][]byte{}}
	t.overlays = append(t.overlays, o)
	return o
}

// save keeps a row as it is now, unless it has kept it before. It needs the table's lock.
func (o *tableOverlay[K, V]) save(e *entry[K, V]) {
	o.key = o.table.format.AppendKey(o.key[:0], e.key)
	if _, saved := o.saved[string(o.key)]; !saved && o.view.covers(o.key) {
		o.saved[string(o.key)] = o.table.format.Append(nil, &e.row)
	}
}

func (o *tableOverlay[K, V]) gather() map[string][]byte {
	defer o.release()
	first, last := place.Slot(o.view.start[0]), place.Slot(o.view.end[0])
	for _, list := range o.lists {
		for i, slot := range list.slots {
			if first <= slot && slot <= last {
				o.table.mu.RLock()
				o.save(list.entries[i])
				o.table.mu.RUnlock()
			}
		}
	}
	return o.saved
}

func (o *tableOverlay[K, V]) release() {
	t := o.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.overlays = slices.DeleteFunc(t.overlays, func(other *tableOverlay[K, V]) bool { return other == o })
}

// encodedOverlay is a PerSlot's part of a view.
type encodedOverlay map[string][]byte

// overlay encodes the rows at once, since they are few.
func (p *PerSlot[V]) overlay(view *View) overlay {
	encoded := encodedOverlay{}
	for slot := range p.edited.All() {
		if key := AppendKey(nil, slot, p.kind); view.covers(key) {
			encoded[string(key)] = p.appendRow(nil, slot)
		}
	}
	return encoded
}

func (e encodedOverlay) gather() map[string][]byte { return e }
func (e encodedOverlay) release()                  {}
