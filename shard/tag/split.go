package tag

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// summary is all that the home of a split term keeps. Searches ask the stripes, which
// have the items already, so splitting copies nothing and needs no fence.
type summary struct {
	namespace uint32
	newest    uint32
	count     uint64
	changes   uint64 // since the split, so that a verify can tell how far the count may have moved
	join      *join
}

// join gathers a split term's items again while they change. From its start the home
// follows every change, and is filled from postings that were read after that start. A
// posting may have gone since it was read, so the fill leaves out what was removed.
type join struct {
	attempt        uint64
	items, removed *roaring.Bitmap
}

func (s *summary) apply(ordinal uint32, added bool) {
	s.changes++
	if added {
		s.count, s.newest = s.count+1, max(s.newest, ordinal)
	} else {
		s.count = max(s.count, 1) - 1
	}
	switch {
	case s.join == nil:
	case added:
		s.join.items.Add(ordinal)
	default:
		s.join.items.Remove(ordinal)
		s.join.removed.Add(ordinal)
	}
}

func (h *home) shape() wire.Heat_Shape {
	switch {
	case h.split == nil:
		return wire.Heat_WHOLE
	case h.split.join == nil:
		return wire.Heat_SPLIT
	default:
		return wire.Heat_JOINING
	}
}

// reshaped returns the home after a command. A fill alone changes the home in place.
func (h *home) reshaped(command *wire.Reshape, fill *roaring.Bitmap) home {
	next := summary{namespace: command.Namespace, newest: h.newest(), count: h.count()}
	if h.split != nil {
		next = *h.split
	} else if h.many != nil { // its bound depends on when the replica loaded it
		next.newest = h.many.working.Maximum()
	}
	switch action := command.Action; {
	case action == wire.Reshape_SPLIT && next.join == nil: // a join under way is left to finish, since it may be mending the count
	case action == wire.Reshape_JOIN && h.split != nil, action == wire.Reshape_REBUILD:
		next.join = &join{attempt: command.Attempt, items: roaring.New(), removed: roaring.New()}
		if action == wire.Reshape_REBUILD {
			next.namespace, next.newest = command.Namespace, max(next.newest, command.Newest)
		}
	case action == wire.Reshape_FILL:
		next.join.items.Or(roaring.AndNot(fill, next.join.removed))
	case action == wire.Reshape_FINISH:
		return homeOf(next.join.items)
	default:
		return *h
	}
	return home{split: &next}
}

func homeOf(items *roaring.Bitmap) home {
	if items.IsEmpty() || listable(items.GetCardinality(), items.Maximum()) {
		return home{few: items.ToArray(), lent: new(atomic.Bool)}
	}
	return home{many: newBitmap(items.Clone())}
}

func (s *summary) bytes() int {
	if s.join == nil {
		return 64
	}
	return 64 + bitmapBytes(s.count, s.newest)
}

func (s *summary) append(dst []byte) []byte {
	for _, number := range [...]uint64{uint64(s.namespace), uint64(s.newest), s.count, s.changes} {
		dst = binary.AppendUvarint(dst, number)
	}
	if s.join == nil {
		return dst
	}
	return rows.AppendBitmap(rows.AppendBitmap(binary.AppendUvarint(dst, s.join.attempt), s.join.items), s.join.removed)
}

func decodeSummary(in *codec.Reader) (s *summary, err error) {
	s = &summary{namespace: uint32(in.Uvarint()), newest: uint32(in.Uvarint()), count: in.Uvarint(), changes: in.Uvarint()}
	if !in.More() {
		return s, in.Err()
	}
	s.join = &join{attempt: in.Uvarint()}
	if s.join.items, err = rows.ReadBitmap(in); err == nil {
		s.join.removed, err = rows.ReadBitmap(in)
	}
	return s, err
}
