// Package tag is the state machine of homes. A term's home holds the ordinals of
// all its items, as its stripes have reported them, so a search can tell which
// stripes are worth asking, and count without asking any.
package tag

import (
	"encoding/binary"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// Change is what a stripe tells a home: an item gained or lost the term.
type Change struct {
	Term, Ordinal uint32
	Added         bool
}

// Encode returns the change as a mark's payload.
func (c Change) Encode() []byte {
	ordinal := uint64(c.Ordinal) << 1
	if c.Added {
		ordinal |= 1
	}
	payload := make([]byte, 0, 2*binary.MaxVarintLen32)
	return binary.AppendUvarint(binary.AppendUvarint(payload, uint64(c.Term)), ordinal)
}

func decodeChange(payload []byte) (Change, error) {
	in := codec.NewReader(payload)
	term, ordinal := in.Uvarint(), in.Uvarint()
	return Change{Term: uint32(term), Ordinal: uint32(ordinal >> 1), Added: ordinal&1 == 1}, in.Err()
}

// home is one term's items. A search uses a bitmap after the group's lock is
// released, so it gets a frozen one that shares containers with the working one.
// Sharing writes flags to the bitmap that is copied, never to the frozen copy.
type home struct {
	count  uint64
	newest uint32 // no item is newer; it only serves to estimate memory

	mu      sync.Mutex // readers freeze
	working *roaring.Bitmap
	frozen  *roaring.Bitmap // nil after a change
}

func newHome(items *roaring.Bitmap) *home {
	items.SetCopyOnWrite(true)
	h := &home{count: items.GetCardinality(), working: items}
	if h.count > 0 {
		h.newest = items.Maximum()
	}
	return h
}

func (h *home) apply(change Change) {
	h.frozen, h.newest = nil, max(h.newest, change.Ordinal)
	switch {
	case change.Added && h.working.CheckedAdd(change.Ordinal):
		h.count++
	case !change.Added && h.working.CheckedRemove(change.Ordinal):
		h.count--
	}
}

func (h *home) freeze() *roaring.Bitmap {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.frozen == nil {
		h.frozen = h.working.Clone()
		h.frozen.SetCopyOnWrite(false)
	}
	return h.frozen
}

// Homes holds the homes of a group's slots.
type Homes struct {
	homes *rows.Table[uint32, *home]
}

// New adds the home table to a store.
func New(store *rows.Store) *Homes {
	return &Homes{rows.NewTable(store, rows.Format[uint32, *home]{
		AppendKey: func(dst []byte, term uint32) []byte { return rows.AppendKey(dst, place.Home(term), rows.Home, term) },
		Append: func(dst []byte, h **home) []byte {
			if (*h).count == 0 {
				return dst
			}
			return rows.AppendBitmap(dst, (*h).working)
		},
		Decode: func(data []byte) (*home, error) {
			in := codec.NewReader(data)
			items, err := rows.ReadBitmap(&in)
			if err != nil {
				return nil, err
			}
			return newHome(items), nil
		},
		Bytes: func(h **home) int {
			if *h == nil {
				return 0
			}
			containers := min((*h).count, uint64((*h).newest>>16)+1)
			return int(300 + 80*containers + min(3*(*h).count, containers<<13))
		},
	})}
}

// Store takes in the changes that marks carry.
func (s *Homes) Store(marks []mark.Mark) {
	for _, m := range marks {
		change, err := decodeChange(m.Payload)
		if err != nil {
			continue // no stripe makes such a change, and every replica skips it alike
		}
		s.homes.Update(change.Term, func(h **home) {
			if *h == nil {
				*h = newHome(roaring.New())
			}
			(*h).apply(change)
		})
	}
}

// Read returns a term's home, which stays valid after the lock is released.
func (s *Homes) Read(term uint32, countOnly bool) wire.Home {
	switch h := *s.homes.Get(term); {
	case h == nil:
		return wire.Home{Items: match.Nothing}
	case countOnly:
		return wire.Home{Count: h.count}
	default:
		return wire.Home{Count: h.count, Items: h.freeze()}
	}
}
