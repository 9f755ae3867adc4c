package tag

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// watched holds a slot's terms that are split or pinned, which need looking at even when nothing is written.
type watched map[uint32]wire.Reshape_Pin

var watchedFormat = rows.Format[place.Slot, watched]{
	Append: func(dst []byte, terms *watched) []byte {
		for _, term := range slices.Sorted(maps.Keys(*terms)) {
			dst = append(binary.AppendUvarint(dst, uint64(term)), byte((*terms)[term]))
		}
		return dst
	},
	Decode: func(data []byte) (watched, error) {
		terms, in := watched{}, codec.NewReader(data)
		for in.More() {
			term := uint32(in.Uvarint())
			terms[term] = wire.Reshape_Pin(in.Byte())
		}
		return terms, in.Err()
	},
}

func (s *Homes) pinOf(term uint32) wire.Reshape_Pin { return (*s.watched.Get(place.Home(term)))[term] }

func (s *Homes) watch(term uint32, pin wire.Reshape_Pin, split bool) {
	terms := s.watched.Edit(place.Home(term))
	if *terms == nil {
		*terms = watched{}
	}
	if (*terms)[term] = pin; pin == wire.Reshape_NONE && !split {
		delete(*terms, term)
	}
}

// Reshape applies the command of that name.
func (s *Homes) Reshape(command *wire.Reshape) error {
	var h home
	if command.Action == wire.Reshape_REBUILD { // the row may be damaged
		h = s.homes.Glance(command.Term)
	} else {
		h = *s.homes.Get(command.Term)
	}
	pin, fill := s.pinOf(command.Term), roaring.New()
	switch {
	case command.ExpectedPin != nil && *command.ExpectedPin != pin:
		return wire.Refuse(wire.Refusal_REJECTED, "an operator has chosen otherwise")
	case command.Action != wire.Reshape_FILL && command.Action != wire.Reshape_FINISH:
	case h.shape() != wire.Heat_JOINING || h.split.join.attempt != command.Attempt:
		return wire.Refuse(wire.Refusal_REJECTED, "another attempt has taken over the join")
	case command.Action == wire.Reshape_FILL && (fill.UnmarshalBinary(command.Ordinals) != nil || fill.Validate() != nil):
		return wire.Refuse(wire.Refusal_REJECTED, "the fill is not a bitmap")
	}
	if command.Pin != nil {
		pin = *command.Pin
	}
	// Inside the update, so that a running checkpoint first saves what a fill changes in place.
	s.homes.Overwrite(command.Term, func(row *home) {
		before := h.count()
		*row = h.reshaped(command, fill)
		if command.Action == wire.Reshape_FINISH && pin == wire.Reshape_KEEP_SPLIT {
			*row = row.reshaped(&wire.Reshape{Action: wire.Reshape_SPLIT, Namespace: h.split.namespace}, nil)
		}
		s.drift.note(command.Term, before, row.count())
		s.watch(command.Term, pin, row.split != nil)
	})
	return nil
}

// Describe returns the state of a term's home, without its rate.
func (s *Homes) Describe(term uint32) *wire.Heat {
	h := s.homes.Glance(term)
	heat := &wire.Heat{Term: term, Count: h.count(), Newest: h.newest(), Shape: h.shape(), Pin: s.pinOf(term)}
	if h.split != nil {
		heat.Namespace, heat.Changes = h.split.namespace, h.split.changes
	}
	return heat
}

// AppendWatched appends a slot's terms that are split or pinned.
func (s *Homes) AppendWatched(terms []uint32, slot place.Slot) []uint32 {
	return slices.AppendSeq(terms, maps.Keys(*s.watched.Get(slot)))
}

// Activity is what a home has taken lately. It is not replicated.
type Activity struct {
	Namespace, Changes uint32
	Count              uint64
}

// maxActive bounds the small homes whose activity is kept between two looks. A busy one is among the first.
const maxActive = 4096

func (s *Homes) noteActivity(c changes, taken uint32, count uint64) {
	if activity, kept := s.active[c.term]; kept || len(s.active) < maxActive || count >= maxActive {
		s.active[c.term] = Activity{c.namespace, activity.Changes + taken, count}
	}
}

// TakeActivity returns the activity since the last call, by term. It needs the lock exclusively.
func (s *Homes) TakeActivity() map[uint32]Activity {
	active := s.active
	s.active = make(map[uint32]Activity, len(active))
	return active
}
