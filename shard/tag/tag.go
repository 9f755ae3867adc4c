// Package tag is the state machine of homes. A term's home holds the ordinals of
// all its items, as its stripes have reported them, so a search can tell which
// stripes are worth asking, and count without asking any. The home of a hot term is
// split: it keeps only a count, and the stripes do its work.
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
	homes   *rows.Table[uint32, home]
	watched *rows.PerSlot[watched]
	drift   drift
	active  map[uint32]Activity
}

// New adds the home table to a store.
func New(store *rows.Store) *Homes {
	return &Homes{active: map[uint32]Activity{}, watched: rows.NewPerSlot(store, rows.WatchedHomes, watchedFormat), homes: rows.NewTable(store, rows.Format[uint32, home]{
		AppendKey: func(dst []byte, term uint32) []byte { return rows.AppendKey(dst, place.Home(term), rows.Home, term) },
		ParseKey:  func(key []byte) uint32 { return rows.KeyNumber(key, 0) },
		Append:    appendHome,
		Decode:    decodeHome,
		Bytes:     (*home).bytes,
	})}
}

// Store takes in the changes that marks carry.
func (s *Homes) Store(marks []mark.Mark) {
	decoded, terms := make([]changes, 0, 32), make([]uint32, 0, 32)
	for chunk := range slices.Chunk(marks, cap(decoded)) {
		decoded, terms = decoded[:0], terms[:0]
		for _, m := range chunk {
			c := decodeChanges(m.Payload)
			decoded, terms = append(decoded, c), append(terms, c.term)
		}
		s.homes.Warm(terms, (*home).reach)
		for _, c := range decoded {
			s.homes.Update(c.term, func(h *home) { s.take(h, c) })
		}
	}
}

func (s *Homes) take(h *home, c changes) {
	before, taken := h.count(), uint32(0)
	for ordinal, added := range c.all() {
		h.apply(ordinal, added)
		taken++
	}
	s.drift.note(c.term, before, h.count())
	s.noteActivity(c, taken, h.count())
	if h.count() == 0 && h.split != nil { // perhaps the tag was deleted, and no operator can reach its pin
		s.watch(c.term, wire.Reshape_NONE, true)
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
