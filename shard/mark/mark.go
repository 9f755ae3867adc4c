// Package mark holds the two ends of a relay hop.
//
// A commit that changes a row puts a mark in its slot's outbox, atomically. Marks
// are numbered in sequence within their source slot. A delivery holds, in order,
// every mark for its destinations that is not known to have arrived, up to some
// point; the destination slot's inbox skips those at or below the last sequence
// that it took from that source. So each mark takes effect once and in order,
// however deliveries are repeated, overlapped or delayed, and whoever sends them.
// Outboxes and inboxes are rows of their slot, and move with it.
package mark

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
)

// Hop is one of the relay's two steps.
type Hop int

// The hops, in the order that a write takes them.
const (
	Cards   Hop = iota // from an item to its stripe
	Changes            // from a stripe to a term's home
	Hops               // how many there are
)

// Mark is a change that must reach another slot.
type Mark struct {
	From, To place.Slot
	Sequence uint64
	Payload  []byte // never modified
}

// Sequences holds a sequence for each source slot.
type Sequences [place.Slots]uint64

const maxHeadBytes = 2 + 2*binary.MaxVarintLen64

func (m *Mark) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, byte(m.From), byte(m.To)), m.Sequence)
	return codec.AppendBytes(dst, m.Payload)
}

// Decode appends the marks in a delivery. Their payloads alias it.
func Decode(marks []Mark, delivery []byte) ([]Mark, error) {
	in := codec.NewReader(delivery)
	for in.More() {
		marks = append(marks, Mark{
			From: place.Slot(in.Byte()), To: place.Slot(in.Byte()), Sequence: in.Uvarint(), Payload: in.Bytes(),
		})
	}
	return marks, in.Err()
}
