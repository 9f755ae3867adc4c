package mark

import (
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/rows"
)

// Inbox remembers, for each destination slot of one hop, the last sequence that
// it took from each source slot.
type Inbox struct {
	taken *rows.PerSlot[*Sequences]
}

// NewInbox adds an inbox to a store.
func NewInbox(store *rows.Store, kind rows.Kind) *Inbox {
	return &Inbox{rows.NewPerSlot(store, kind, rows.Format[place.Slot, *Sequences]{
		Append: func(dst []byte, taken **Sequences) []byte {
			for _, sequence := range *taken {
				dst = binary.AppendUvarint(dst, sequence)
			}
			return dst
		},
		Decode: func(data []byte) (*Sequences, error) {
			taken, in := new(Sequences), codec.NewReader(data)
			for from := range taken {
				taken[from] = in.Uvarint()
			}
			return taken, in.Err()
		},
	})}
}

// Take returns those of marks that are new, in place, and remembers them.
func (in *Inbox) Take(marks []Mark) []Mark {
	return slices.DeleteFunc(marks, func(m Mark) bool {
		taken := in.taken.Edit(m.To)
		if *taken == nil {
			*taken = new(Sequences)
		}
		if m.Sequence <= (*taken)[m.From] {
			return true
		}
		(*taken)[m.From] = m.Sequence
		return false
	})
}
