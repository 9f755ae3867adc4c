// Package slot records which slots a group owns. A group refuses any request that
// names another slot, and never answers for "what it has".
//
// Each attempt to move a slot has a new epoch. Within one, a group goes from frozen or
// receiving to owned or foreign, and never back, so a late command changes nothing.
package slot

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

type ownership struct {
	epoch uint64 // the highest that the group has seen for the slot
	state wire.Step_State
	// fence is the oldest version of the dictionary that a write may have been resolved at.
	fence uint64
	// installed is the last page received in this epoch.
	installed uint64
}

func appendOwnership(dst []byte, row *ownership) []byte {
	for _, number := range [...]uint64{row.epoch, uint64(row.state), row.fence, row.installed} {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func decodeOwnership(data []byte) (ownership, error) {
	in := codec.NewReader(data)
	row := ownership{epoch: in.Uvarint(), state: wire.Step_State(in.Uvarint()), fence: in.Uvarint(), installed: in.Uvarint()}
	return row, in.Err()
}

// Slots is a group's view of who owns what.
type Slots struct {
	rows *rows.PerSlot[ownership]
}

// New adds the ownership table to a store.
func New(store *rows.Store) *Slots {
	return &Slots{rows.NewPerSlot(store, rows.Ownership, rows.Format[place.Slot, ownership]{Append: appendOwnership, Decode: decodeOwnership})}
}

// Adopt takes ownership of a new cluster's slots. Repeating it, however late, changes nothing.
func (s *Slots) Adopt(slots place.Set, epoch uint64) {
	for slot := range slots.All() {
		if epoch > s.rows.Get(slot).epoch {
			row := s.rows.Edit(slot)
			row.epoch, row.state = epoch, wire.Step_OWNED
		}
	}
}

// allows reports whether a step is the slot's next, or a repeat of its last.
func (o *ownership) allows(epoch uint64, state wire.Step_State) bool {
	switch {
	case epoch < o.epoch:
		return false
	case epoch == o.epoch:
		undecided := o.state == wire.Step_FROZEN || o.state == wire.Step_RECEIVING
		return state == o.state || undecided && (state == wire.Step_OWNED || state == wire.Step_FOREIGN)
	case o.state == wire.Step_OWNED: // an attempt may be given up before its first step
		return state == wire.Step_FROZEN || state == wire.Step_OWNED
	default:
		return o.state == wire.Step_FOREIGN && (state == wire.Step_RECEIVING || state == wire.Step_FOREIGN)
	}
}

// CheckStep refuses a step that any of the slots cannot take.
func (s *Slots) CheckStep(slots place.Set, epoch uint64, state wire.Step_State) error {
	for slot := range slots.All() {
		if row := s.rows.Get(slot); !row.allows(epoch, state) {
			return row.refuse(slot, epoch)
		}
	}
	return nil
}

func (o *ownership) refuse(slot place.Slot, epoch uint64) error {
	return wire.Refuse(wire.Refusal_REJECTED, "the move with epoch %d is out of turn: slot %d is %v at epoch %d", epoch, slot, o.state, o.epoch)
}

// Step takes all the slots through a step of a move, or none.
func (s *Slots) Step(slots place.Set, epoch uint64, state wire.Step_State) error {
	if err := s.CheckStep(slots, epoch, state); err != nil {
		return err
	}
	for slot := range slots.All() {
		row := s.rows.Edit(slot)
		if epoch > row.epoch {
			row.installed = 0
		}
		row.epoch, row.state = epoch, state
	}
	return nil
}

// At reports whether the move with an epoch has left all the slots in a state.
func (s *Slots) At(slots place.Set, epoch uint64, state wire.Step_State) bool {
	for slot := range slots.All() {
		if row := s.rows.Get(slot); row.epoch != epoch || row.state != state {
			return false
		}
	}
	return true
}

// CheckInstall refuses a page unless the move with its epoch is filling the slots or,
// for the sequence zero, has left them to another group.
func (s *Slots) CheckInstall(slots place.Set, epoch, sequence uint64) (repeated bool, err error) {
	wanted := wire.Step_RECEIVING
	if sequence == 0 {
		wanted = wire.Step_FOREIGN
	}
	for slot := range slots.All() {
		row := s.rows.Get(slot)
		if row.epoch != epoch || row.state != wanted {
			return false, row.refuse(slot, epoch)
		}
		repeated = repeated || sequence != 0 && sequence <= row.installed
	}
	return repeated, nil
}

// NoteInstall records a page, and takes over the fences in the source's ownership rows.
func (s *Slots) NoteInstall(slots place.Set, sequence uint64, sources []*wire.Row) {
	for slot := range slots.All() {
		s.rows.Edit(slot).installed = sequence
	}
	for _, stored := range sources {
		source, _ := decodeOwnership(stored.Value) // a malformed row has no fence
		row := s.rows.Edit(place.Slot(stored.Key[0]))
		row.fence = max(row.fence, source.fence)
	}
}

// Fence shuts out of the slots the writes resolved before a version of the dictionary.
func (s *Slots) Fence(slots place.Set, version uint64) error {
	if err := s.Check(slots); err != nil {
		return err
	}
	for slot := range slots.All() {
		row := s.rows.Edit(slot)
		row.fence = max(row.fence, version)
	}
	return nil
}

// Fenced reports whether a slot shuts out a write resolved at a version.
func (s *Slots) Fenced(slot place.Slot, version uint64) bool { return version < s.rows.Get(slot).fence }

// Owns reports whether the group serves a slot.
func (s *Slots) Owns(slot place.Slot) bool { return s.rows.Get(slot).state == wire.Step_OWNED }

// Check refuses unless the group owns all the slots.
func (s *Slots) Check(slots place.Set) error {
	for slot := range slots.All() {
		if !s.Owns(slot) {
			return wire.Refuse(wire.Refusal_WRONG_GROUP, "slot %d has moved, or is moving", slot)
		}
	}
	return nil
}
