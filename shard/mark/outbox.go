package mark

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/rows"
)

// markBytes is the memory that a mark takes, beside its payload.
const markBytes = 48

// queue is one slot's marks that no acknowledgement has cleared, in sequence.
type queue struct {
	last  uint64 // the newest sequence given, cleared or not
	marks []Mark
	bytes int
}

func (q *queue) measure() {
	q.bytes = 0
	for i := range q.marks {
		q.bytes += markBytes + len(q.marks[i].Payload)
	}
}

// Outbox holds the marks of one hop.
type Outbox struct {
	queues *rows.PerSlot[queue]
}

// NewOutbox adds an outbox to a store.
func NewOutbox(store *rows.Store, kind rows.Kind) *Outbox {
	return &Outbox{rows.NewPerSlot(store, kind, rows.Format[place.Slot, queue]{
		Append: func(dst []byte, q *queue) []byte {
			dst = binary.AppendUvarint(dst, q.last)
			for i := range q.marks {
				dst = q.marks[i].append(dst)
			}
			return dst
		},
		Decode: func(data []byte) (q queue, err error) {
			in := codec.NewReader(data)
			if q.last = in.Uvarint(); in.Err() != nil {
				return q, in.Err()
			}
			q.marks, err = Decode(in.Rest())
			q.measure()
			return q, err
		},
	})}
}

// Add queues a mark. It keeps payload.
func (o *Outbox) Add(from, to place.Slot, payload []byte) {
	q := o.queues.Edit(from)
	q.last++
	q.marks = append(q.marks, Mark{From: from, To: to, Sequence: q.last, Payload: payload})
	q.bytes += markBytes + len(payload)
}

// Skip leaves out some sequences. A mark that carries several changes takes one for each, so that a
// log written when each had its own mark replays to the sequences that the inboxes remember.
func (o *Outbox) Skip(from place.Slot, count int) { o.queues.Edit(from).last += uint64(count) }

// Last returns the newest sequence of a slot.
func (o *Outbox) Last(from place.Slot) uint64 { return o.queues.Get(from).last }

// Bytes returns the memory that the marks take.
func (o *Outbox) Bytes() (total int) {
	for from := range place.Slots {
		total += o.queues.Get(place.Slot(from)).bytes
	}
	return total
}

// Collect returns a delivery of about maxBytes at most: the marks after through that
// are bound for the given slots. It advances through past all that it looked at.
//
// It starts at slot first and wraps around, so that a caller who varies first
// starves no slot under a backlog.
func (o *Outbox) Collect(to place.Set, through *Sequences, first place.Slot, maxBytes int) (delivery []byte) {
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
			if m := &q.marks[i]; to.Has(m.To) {
				delivery = m.append(delivery)
				through[from] = m.Sequence
			}
		}
		through[from] = q.last
	}
	return delivery
}

// after returns the index of the first mark with a higher sequence.
func (q *queue) after(sequence uint64) int {
	return sort.Search(len(q.marks), func(i int) bool { return q.marks[i].Sequence > sequence })
}

// Acknowledge clears the marks bound for the given slots, up to a sequence for
// each source slot. Later marks stay: they must still reach their destination.
func (o *Outbox) Acknowledge(to place.Set, through []uint64) {
	for from, sequence := range through[:min(len(through), place.Slots)] {
		if o.queues.Get(place.Slot(from)).after(sequence) == 0 {
			continue
		}
		q := o.queues.Edit(place.Slot(from))
		q.marks = slices.DeleteFunc(q.marks, func(m Mark) bool { return m.Sequence <= sequence && to.Has(m.To) })
		if len(q.marks) == 0 && cap(q.marks) > 256 {
			q.marks = nil // a burst's array would otherwise stay for good
		}
		q.measure()
	}
}
