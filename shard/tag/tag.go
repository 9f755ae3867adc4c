// Package tag is the state machine of homes. A term's home holds the ordinals of
// all its items, as its stripes have reported them, so a search can tell which
// stripes are worth asking, and count without asking any.
package tag

import (
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// Homes holds the homes of a group's slots.
type Homes struct {
	homes *rows.Table[uint32, home]
	drift drift
}

// New adds the home table to a store.
func New(store *rows.Store) *Homes {
	return &Homes{homes: rows.NewTable(store, rows.Format[uint32, home]{
		AppendKey: func(dst []byte, term uint32) []byte { return rows.AppendKey(dst, place.Home(term), rows.Home, term) },
		Append:    appendHome,
		Decode:    decodeHome,
		Bytes:     (*home).bytes,
	})}
}

// Store takes in the changes that marks carry.
func (s *Homes) Store(marks []mark.Mark) {
	changes, terms := make([]Change, 0, 32), make([]uint32, 0, 32)
	for chunk := range slices.Chunk(marks, cap(changes)) {
		changes, terms = changes[:0], terms[:0]
		for _, m := range chunk {
			// No stripe makes a malformed change, and every replica would skip it alike.
			if change, err := decodeChange(m.Payload); err == nil {
				changes, terms = append(changes, change), append(terms, change.Term)
			}
		}
		s.homes.Warm(terms)
		for _, change := range changes {
			s.homes.Update(change.Term, func(h *home) {
				before := h.count()
				h.apply(change)
				s.drift.note(change.Term, before, h.count())
			})
		}
	}
}

// Read returns a term's home, which stays valid after the lock is released.
func (s *Homes) Read(term uint32, countOnly bool) wire.Home {
	h := s.homes.Get(term)
	if countOnly {
		return wire.Home{Count: h.count(), Newest: h.newest(), Omitted: true}
	}
	return h.share()
}
