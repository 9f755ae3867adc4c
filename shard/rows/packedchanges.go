package rows

import (
	"slices"

	"github.com/tagshard/tagshard/internal/pace"
	"github.com/tagshard/tagshard/internal/place"
)

// packedChanges is a Packed table's part of a checkpoint. Its rows never change, so nothing is saved for it.
type packedChanges struct {
	table   *Packed
	rows    [place.Slots]packedRows
	current []packedRow // those of the slot that is being written
}

func (p *Packed) takeChanged() changedRows {
	taken := &packedChanges{table: p}
	for i := range p.slots {
		s := &p.slots[i]
		s.mu.Lock()
		taken.rows[i], s.writing, s.changed = s.changed, s.changed, nil
		s.mu.Unlock()
	}
	return taken
}

func (c *packedChanges) count(slot place.Slot) int {
	c.current = slices.AppendSeq(c.current[:0], c.rows[slot].all())
	return len(c.current)
}

func (c *packedChanges) appendKey(dst []byte, slot place.Slot, i int) []byte {
	return c.table.appendKey(dst, slot, c.current[i])
}

func (c *packedChanges) appendRow(dst []byte, _ place.Slot, i int) []byte {
	_, value, _, _ := c.current[i].split()
	return append(dst, value...)
}

func (c *packedChanges) written(checkpoint uint32, worker *pace.Worker) {
	p := c.table
	p.durable.Store(checkpoint)
	for i := range p.slots {
		s := &p.slots[i]
		s.mu.Lock()
		p.store.addDirty(-dirtyBytes(cap(s.writing)))
		if s.writing = nil; len(c.rows[i]) > 0 {
			p.tidy(s)
		}
		s.mu.Unlock()
		worker.Rest()
	}
}

// packedOverlay is a Packed table's part of a view.
type packedOverlay struct {
	table *Packed
	view  *View
	// lists has each slot's older list before its newer, and so each key's last row last.
	lists []packedList
}

type packedList struct {
	slot place.Slot
	rows packedRows
}

func (p *Packed) overlay(view *View) overlay {
	o := &packedOverlay{table: p, view: view}
	for slot := int(view.start[0]); slot <= int(view.end[0]); slot++ {
		s := &p.slots[slot]
		s.mu.Lock()
		o.lists = append(o.lists, packedList{place.Slot(slot), s.writing}, packedList{place.Slot(slot), s.changed})
		s.mu.Unlock()
	}
	return o
}

func (o *packedOverlay) gather() map[string][]byte {
	gathered := map[string][]byte{}
	var key []byte
	for _, list := range o.lists {
		for row := range list.rows.all() {
			if key = o.table.appendKey(key[:0], list.slot, row); o.view.covers(key) {
				_, gathered[string(key)], _, _ = row.split()
			}
		}
	}
	return gathered
}

func (o *packedOverlay) release() {}
