package mark

import (
	"encoding/binary"
	"sort"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/rows"
)

// queue is one slot's marks that no acknowledgement has cleared, in sequence. It
// keeps them encoded, as they are delivered and stored.
type queue struct {
	last    uint64 // the newest sequence given, cleared or not
	encoded []byte
	marks   []queued
}

// queued locates a mark in its queue.
type queued struct {
	sequence   uint64
	start, end uint32
	to         place.Slot
}

// queuedBytes is the memory that a mark takes, beside its encoding.
const queuedBytes = 24

func (q *queue) add(m Mark) {
	start := len(q.encoded)
	q.encoded = m.append(rows.Doubled(q.encoded, len(m.Payload)+maxHeadBytes))
	q.marks = append(rows.Doubled(q.marks, 1), queued{m.Sequence, uint32(start), uint32(len(q.encoded)), m.To})
}

// Outbox holds the marks of one hop.
type Outbox struct {
	queues *rows.PerSlot[queue]
}

// NewOutbox adds an outbox to a store.
func NewOutbox(store *rows.Store, kind rows.Kind) *Outbox {
	return &Outbox{rows.NewPerSlot(store, kind, rows.Format[place.Slot, queue]{
		Append: func(dst []byte, q *queue) []byte {
			return append(binary.AppendUvarint(dst, q.last), q.encoded...)
		},
		Decode: func(data []byte) (q queue, err error) {
			in := codec.NewReader(data)
			if q.last = in.Uvarint(); in.Err() != nil {
				return q, in.Err()
			}
			marks, err := Decode(nil, in.Rest())
			for _, m := range marks {
				q.add(m)
			}
			return q, err
		},
	})}
}

// Add queues a mark. It copies payload.
func (o *Outbox) Add(from, to place.Slot, payload []byte) {
	q := o.queues.Edit(from)
	q.last++
	q.add(Mark{From: from, To: to, Sequence: q.last, Payload: payload})
}

// Last returns the newest sequence of a slot.
func (o *Outbox) Last(from place.Slot) uint64 { return o.queues.Get(from).last }

// Bytes returns the memory that the marks take.
func (o *Outbox) Bytes() (total int) {
	for from := range place.Slots {
		q := o.queues.Get(place.Slot(from))
		total += len(q.encoded) + queuedBytes*len(q.marks)
	}
	return total
}

// Collect appends a delivery of about maxBytes at most: the marks after through that
// are bound for the given slots. It advances through past all that it looked at.
//
// It starts at slot first and wraps around, so that a caller who varies first
// starves no slot under a backlog.
func (o *Outbox) Collect(delivery []byte, to place.Set, through *Sequences, first place.Slot, maxBytes int) []byte {
	for i := range place.Slots {
		from := first + place.Slot(i)
		q := o.queues.Get(from)
		if q.last <= through[from] {
			continue
		}
		for i := q.after(through[from]); i < len(q.marks); i++ {
			if len(delivery) >= maxBytes {
				return delivery
			}
			if m := &q.marks[i]; to.Has(m.to) {
				delivery = append(delivery, q.encoded[m.start:m.end]...)
				through[from] = m.sequence
			}
		}
		through[from] = q.last
	}
	return delivery
}

// after returns the index of the first mark with a higher sequence.
func (q *queue) after(sequence uint64) int {
	return sort.Search(len(q.marks), func(i int) bool { return q.marks[i].sequence > sequence })
}

// Acknowledge clears the marks bound for the given slots, up to a sequence for
// each source slot. Later marks stay: they must still reach their destination.
func (o *Outbox) Acknowledge(to place.Set, through []uint64) {
	for from, sequence := range through[:min(len(through), place.Slots)] {
		if o.queues.Get(place.Slot(from)).after(sequence) == 0 {
			continue
		}
		o.queues.Edit(place.Slot(from)).clear(to, sequence)
	}
}

func (q *queue) clear(to place.Set, through uint64) {
	marks, encoded := q.marks[:0], q.encoded[:0]
	for _, m := range q.marks {
		if m.sequence > through || !to.Has(m.to) {
			start := len(encoded)
			encoded = append(encoded, q.encoded[m.start:m.end]...)
			marks = append(marks, queued{m.sequence, uint32(start), uint32(len(encoded)), m.to})
		}
	}
	if q.marks, q.encoded = marks, encoded; len(marks) == 0 && cap(encoded) > keptQueueBytes {
		q.marks, q.encoded = nil, nil // a burst's arrays would otherwise stay for good
	}
}

const keptQueueBytes = 32 << 10
