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
}

// Slots is a group's view of who owns what.
type Slots struct {
	rows *rows.PerSlot[ownership]
}

// New adds the ownership table to a store.
func New(store *rows.Store) *Slots {
	return &Slots{rows.NewPerSlot(store, rows.Ownership, rows.Format[place.Slot, ownership]{
		Append: func(dst []byte, row *ownership) []byte {
			return append(binary.AppendUvarint(dst, row.epoch), byte(row.state))
		},
		Decode: func(data []byte) (ownership, error) {
			in := codec.NewReader(data)
			row := ownership{epoch: in.Uvarint(), state: state(in.Byte())}
			return row, in.Err()
		},
	})}
}

// Adopt takes ownership of slots. Repeating it, however late, changes nothing.
func (s *Slots) Adopt(slots place.Set, epoch uint64) {
	for slot := range slots.All() {
		if epoch > s.rows.Get(slot).epoch {
			*s.rows.Edit(slot) = ownership{epoch: epoch, state: owned}
		}
	}
}

// Check refuses unless the group owns all the slots.
func (s *Slots) Check(slots place.Set) error {
	for slot := range slots.All() {
		if s.rows.Get(slot).state == foreign {
			return wire.Refuse(wire.Refusal_WRONG_GROUP, "the group does not own slot %d", slot)
		}
	}
	return nil
}
