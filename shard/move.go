package shard

import (
	"bytes"
	"sync"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// movePageBytes bounds how long a page of a move holds up either group's writes.
const movePageBytes = 256 << 10

// slotCopy is how far this replica has got with reading slots for a move.
type slotCopy struct {
	mu       sync.Mutex
	id       uint64
	sequence uint64
	journal  *rows.Journal
	unread   []place.Slot
	from     []byte // in the first of unread
}

var errCopyLost = wire.Refuse(wire.Refusal_REJECTED, "the copy was begun by another leader, or has lost a page")

func (g *Group) step(step *wire.Step) error {
	slots := place.SetOf(step.Slots)
	if g.slots.At(slots, step.Epoch, step.State) {
		return nil // a late repeat must not end the journal of the next move
	}
	if err := g.slots.Step(slots, step.Epoch, step.State); err != nil {
		return err
	}
	if step.State == wire.Step_OWNED || step.State == wire.Step_FOREIGN {
		g.StopJournal()
		g.DropDerived()
		g.homes.StopDrift()
	}
	return nil
}

// install takes the fence from an ownership row, and stores the others.
func (g *Group) install(install *wire.Install) error {
	var slots place.Set
	var stored, ownerships []*wire.Row
	var item record.Record
	for _, row := range install.Rows {
		switch {
		case len(row.GetKey()) < rows.KindBytes, install.Sequence == 0 && len(row.Value) > 0:
			return wire.Refuse(wire.Refusal_REJECTED, "the row with key %q is malformed", row.GetKey())
		case rows.Kind(row.Key[1]) == rows.Item && item.Decode(row.Value) != nil: // their table does not decode them
			return wire.Refuse(wire.Refusal_REJECTED, "the item record with key %q is malformed", row.Key)
		case rows.Kind(row.Key[1]) == rows.Ownership:
			ownerships = append(ownerships, row)
		default:
			stored = append(stored, row)
		}
		slots.Add(place.Slot(row.Key[0]))
	}
	repeated, err := g.slots.CheckInstall(slots, install.Epoch, install.Sequence)
	if err != nil || repeated {
		return err
	}
	if err := g.Install(stored); err != nil {
		return err
	}
	g.slots.NoteInstall(slots, install.Sequence, ownerships)
	return nil
}

// ReadSlots returns the next page of a copy. The first page begins one, with the id newCopy.
func (g *Group) ReadSlots(read *wire.ReadSlots, newCopy uint64) (*wire.SlotRows, error) {
	c, slots := &g.copy, place.SetOf(read.Slots)
	c.mu.Lock()
	defer c.mu.Unlock()
	if read.Sequence == 1 {
		if err := g.beginCopy(slots, read.Epoch, newCopy); err != nil {
			return nil, err
		}
	} else if c.journal == nil || read.Copy != c.id || read.Sequence != c.sequence+1 {
		return nil, errCopyLost
	}
	c.sequence = read.Sequence
	page := &wire.SlotRows{Copy: c.id}
	if len(c.unread) > 0 {
		for room := movePageBytes; len(c.unread) > 0 && room > 0; {
			if c.from, room = g.appendRows(page, c.unread[0], c.from, room); c.from == nil {
				c.unread = c.unread[1:]
			}
		}
		return page, nil
	}
	g.Lock.RLock()
	defer g.Lock.RUnlock()
	if !c.journal.Intact() {
		return nil, errCopyLost
	}
	var all bool
	switch page.Rows, all = c.journal.Take(movePageBytes); {
	case !all:
		page.Left = wire.SlotRows_CHANGES
	case !g.slots.At(slots, read.Epoch, wire.Step_FROZEN):
		page.Left = wire.SlotRows_LITTLE
	default:
		page.Rows, page.Left = append(page.Rows, c.journal.PerSlotRows()...), wire.SlotRows_NOTHING
	}
	return page, nil
}

func (g *Group) beginCopy(slots place.Set, epoch, id uint64) error {
	g.Lock.Lock()
	defer g.Lock.Unlock()
	if err := g.slots.CheckStep(slots, epoch, wire.Step_FROZEN); err != nil {
		return err
	}
	c := &g.copy
	c.id, c.journal, c.unread, c.from = id, g.StartJournal(slots), nil, nil
	for slot := range slots.All() {
		c.unread = append(c.unread, slot)
	}
	return nil
}

// appendRows adds a slot's rows to a page, from a key or else the first, while there is
// room. It returns the key to go on from, which is nil at the end, and the room left.
func (g *Group) appendRows(page *wire.SlotRows, slot place.Slot, from []byte, room int) (next []byte, left int) {
	start, end := rows.SlotRange(slot)
	if bytes.Compare(start, from) < 0 && bytes.Compare(from, end) < 0 {
		start = from
	}
	g.Lock.RLock()
	view := g.View(start, end)
	g.keyed.HideExpired(view, slot)
	g.Lock.RUnlock()
	defer view.Close()
	for key, value := range view.Rows(start, end) {
		if room <= 0 {
			return bytes.Clone(key), room
		}
		row := &wire.Row{Key: bytes.Clone(key), Value: bytes.Clone(value)}
		page.Rows, room = append(page.Rows, row), room-rows.RowBytes(row)
	}
	return nil, room
}

// ListLeftovers returns the next page of a slot's keys, to be deleted.
func (g *Group) ListLeftovers(list *wire.ListLeftovers) *wire.SlotRows {
	page := &wire.SlotRows{}
	if next, _ := g.appendRows(page, place.Slot(list.Slot), list.From, movePageBytes); next == nil {
		page.Left = wire.SlotRows_NOTHING
	}
	for _, row := range page.Rows {
		row.Value = nil
	}
	return page
}

// MeasureSlots estimates the bytes of each of the slots, indexed by slot.
func (g *Group) MeasureSlots(slots place.Set) ([]uint64, error) {
	if err := g.CheckSlots(slots); err != nil {
		return nil, err
	}
	sizes := make([]uint64, place.Slots)
	for slot := range slots.All() {
		sizes[slot] = g.SlotBytes(slot)
	}
	return sizes, nil
}
