package rows

import (
	"github.com/tagshard/tagshard/internal/pace"
	"github.com/tagshard/tagshard/internal/place"
)

// PerSlot is a table with one row for each slot. The rows stay in memory, so
// reading one costs no more than indexing an array. It is locked as a Table is.
type PerSlot[V any] struct {
	store   *Store
	kind    Kind
	format  Format[place.Slot, V]
	rows    [place.Slots]V
	changed place.Set // since the last checkpoint began
	edited  place.Set // since the rows were loaded
	absent  place.Set
}

// NewPerSlot adds the table to a store that is not yet in use. Of the format,
// it needs only Append and Decode: its owner bounds the size of the rows.
func NewPerSlot[V any](store *Store, kind Kind, format Format[place.Slot, V]) *PerSlot[V] {
	p := &PerSlot[V]{store: store, kind: kind, format: format}
	p.reload()
	store.addTable(p)
	store.byKind[kind], store.perSlotKinds = p, append(store.perSlotKinds, kind)
	return p
}

// Get returns a slot's row for reading.
func (p *PerSlot[V]) Get(slot place.Slot) *V { return &p.rows[slot] }

// Edit returns a slot's row for changing.
func (p *PerSlot[V]) Edit(slot place.Slot) *V {
	p.changed.Add(slot)
	p.edited.Add(slot)
	p.absent.Remove(slot)
	return &p.rows[slot]
}

func (p *PerSlot[V]) appendRow(dst []byte, slot place.Slot) []byte {
	if p.absent.Has(slot) {
		return dst
	}
	return p.format.Append(dst, &p.rows[slot])
}

func (p *PerSlot[V]) evictSome() {}

func (p *PerSlot[V]) reload() {
	p.rows, p.changed, p.edited, p.absent = [place.Slots]V{}, place.Set{}, place.Set{}, place.Set{}
	for slot := range p.rows {
		if data := p.store.Get(AppendKey(p.store.Key(), place.Slot(slot), p.kind)); data != nil {
			row, err := p.format.Decode(data)
			Must(err)
			p.rows[slot] = row
		} else {
			p.absent.Add(place.Slot(slot))
		}
	}
}

// takeChanged encodes the rows at once, since they are few and would all change again.
func (p *PerSlot[V]) takeChanged() changedRows {
	taken := encodedRows{kind: p.kind, values: map[place.Slot][]byte{}}
	for slot := range p.changed.All() {
		taken.values[slot] = p.appendRow(nil, slot)
	}
	p.changed = place.Set{}
	return taken
}

// encodedRows is a PerSlot's part of a checkpoint.
type encodedRows struct {
	kind   Kind
	values map[place.Slot][]byte
}

func (e encodedRows) count(slot place.Slot) int {
	if _, changed := e.values[slot]; changed {
		return 1
	}
	return 0
}

func (e encodedRows) appendKey(dst []byte, slot place.Slot, _ int) []byte {
	return AppendKey(dst, slot, e.kind)
}
func (e encodedRows) appendRow(dst []byte, slot place.Slot, _ int) []byte {
	return append(dst, e.values[slot]...)
}
func (e encodedRows) written(uint32, *pace.Worker) {}
