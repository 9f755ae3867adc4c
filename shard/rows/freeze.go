package rows

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// maxTickets bounds the views that wait to be read. A new ticket pushes out the oldest.
const maxTickets = 16

// tickets lists the Freeze commands that a node's replicas were told to expect.
// Any other is a no-op, so replaying one costs nothing and leaves nothing to release.
type tickets struct {
	mu       sync.Mutex
	expected []*ticket
}

type ticket struct {
	space  *Space
	number uint64
	// These are set once the Freeze is applied.
	view  *View
	index uint64
}

// find needs t.mu. It returns -1 for a ticket that is not expected.
func (t *tickets) find(space *Space, number uint64) int {
	return slices.IndexFunc(t.expected, func(held *ticket) bool { return held.space == space && held.number == number })
}

// take stops expecting a ticket. The caller must close its view.
func (t *tickets) take(space *Space, number uint64) *ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := t.find(space, number)
	if i < 0 {
		return &ticket{}
	}
	taken := t.expected[i]
	t.expected = slices.Delete(t.expected, i, i+1)
	return taken
}

// trim releases all but the newest tickets.
func (t *tickets) trim(keep int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.expected) > keep {
		t.expected[0].close()
		t.expected = slices.Delete(t.expected, 0, 1)
	}
}

func (t *ticket) close() {
	if t.view != nil {
		t.view.Close()
	}
}

// Expect makes the first Freeze with the ticket keep a view, until Checksums or Forget.
func (s *Space) Expect(number uint64) {
	t := &s.db.tickets
	defer t.trim(maxTickets)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expected = append(t.expected, &ticket{space: s, number: number})
}

// Forget releases a ticket, if it is still held. It may follow the database's Close.
func (s *Space) Forget(number uint64) {
	t := &s.db.tickets
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := t.find(s, number); i >= 0 {
		t.expected[i].close()
		t.expected = slices.Delete(t.expected, i, i+1)
	}
}

// Freeze applies the command of that name, in the entry at index. If it opens a
// view, it calls prepare, unless that is nil, with each of its slots.
func (s *Space) Freeze(index uint64, freeze *wire.Freeze, prepare func(*View, place.Slot)) *wire.Reply {
	t := &s.db.tickets
	t.mu.Lock()
	defer t.mu.Unlock()
	first, last := freeze.FirstSlot, freeze.LastSlot
	if i := t.find(s, freeze.Ticket); i >= 0 && t.expected[i].view == nil && first <= last && last < place.Slots {
		end := []byte{byte(last + 1)}
		if last == place.Slots-1 {
			end = []byte{0xff, 0xff} // no kind is that high
		}
		view := s.View([]byte{byte(first)}, end)
		for slot := first; prepare != nil && slot <= last; slot++ {
			prepare(view, place.Slot(slot))
		}
		t.expected[i].view, t.expected[i].index = view, index
	}
	return &wire.Reply{Number: index}
}

// Checksums reads and releases a frozen view. Keys that share their first
// prefixBytes share a checksum, which is filed under the name of that prefix.
func (s *Space) Checksums(ctx context.Context, wanted *wire.Inspect_Checksums, prefixBytes int, name func(prefix []byte) string) (*wire.Inspection, error) {
	frozen := s.db.tickets.take(s, wanted.Ticket)
	defer frozen.close()
	if frozen.view == nil || frozen.index != wanted.Index {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "it has no view of log entry %d", wanted.Index)
	}
	sums := map[string]uint64{}
	var prefix, head []byte
	digest := xxhash.New()
	for key, value := range frozen.view.Rows(frozen.view.start, frozen.view.end) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if next := key[:min(len(key), prefixBytes)]; !bytes.Equal(next, prefix) {
			if prefix != nil {
				sums[name(prefix)] += digest.Sum64()
			}
			prefix = bytes.Clone(next)
			digest.Reset()
		}
		head = binary.AppendUvarint(codec.AppendBytes(head[:0], key), uint64(len(value)))
		_, _ = digest.Write(head) // a digest takes every write
		_, _ = digest.Write(value)
	}
	if prefix != nil {
		sums[name(prefix)] += digest.Sum64()
	}
	return &wire.Inspection{Checksums: sums}, nil
}
