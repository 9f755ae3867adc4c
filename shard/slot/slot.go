// Package slot records which slots a group owns. A group refuses any request that
// names another slot, and never answers for "what it has".
package slot

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

type state byte

const (
	foreign state = iota
	owned
)

type ownership struct {
	epoch uint64 // the highest that the group has seen for the slot
	state state
	// fence is the oldest version of the dictionary that a write may have been resolved at.
	fence uint64
}

// Slots is a group's view of who owns what.
type Slots struct {
	rows *rows.PerSlot[ownership]
}

// New adds the ownership table to a store.
func New(store *rows.Store) *Slots {
	return &Slots{rows.NewPerSlot(store, rows.Ownership, rows.Format[place.Slot, ownership]{
		Append: func(dst []byte, row *ownership) []byte {
			return binary.AppendUvarint(append(binary.AppendUvarint(dst, row.epoch), byte(row.state)), row.fence)
		},
		Decode: func(data []byte) (ownership, error) {
			in := codec.NewReader(data)
			row := ownership{epoch: in.Uvarint(), state: state(in.Byte()), fence: in.Uvarint()}
			return row, in.Err()
		},
	})}
}

// Adopt takes ownership of slots. Repeating it, however late, changes nothing.
func (s *Slots) Adopt(slots place.Set, epoch uint64) {
	for slot := range slots.All() {
		if epoch > s.rows.Get(slot).epoch {
			row := s.rows.Edit(slot)
			row.epoch, row.state = epoch, owned
		}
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

// Check refuses unless the group owns all the slots.
func (s *Slots) Check(slots place.Set) error {
	for slot := range slots.All() {
		if s.rows.Get(slot).state == foreign {
			return wire.Refuse(wire.Refusal_WRONG_GROUP, "the group does not own slot %d", slot)
		}
	}
	return nil
}
