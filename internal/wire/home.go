package wire

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/flat"
)

// Home is what a term's home knows. It is not a message, so that a local call
// can share the bitmap, which nobody may modify.
type Home struct {
	Count uint64
	// Newest is an ordinal that no item exceeds.
	Newest uint32
	// Omitted says that the items are left out: not asked for, or too many to send. Stripes know them.
	Omitted bool
	// The items: a bitmap, or else a sorted list.
	Many *roaring.Bitmap
	Few  []uint32
	// Bits mirrors Many if that is dense. Listed, if
	// set, returns Many as a list. Neither crosses the network.
	Bits   *flat.Bits
	Listed func() []uint32
}

// ManyItems is the fewest that may give a home a bitmap. Most tags are on a few items
// in each of many stripes: as bitmaps they would be millions of tiny containers,
// which take eight times the memory of a list and keep the garbage collector busy.
const ManyItems = 4096

// Dense reports whether so many items, up to an ordinal, are worth mirroring as plain bits.
func Dense(count uint64, newest uint32) bool { return count > uint64(newest/320) }

// Dense reports whether the term is better read as plain bits than as a list.
func (h *Home) Dense() bool { return (h.Omitted || h.Count >= ManyItems) && Dense(h.Count, h.Newest) }

// Sorted returns the items as a list, which nobody may modify. They must not be omitted.
func (h *Home) Sorted() []uint32 {
	switch {
	case h.Listed != nil:
		return h.Listed()
	case h.Few == nil && h.Many != nil:
		h.Few = h.Many.ToArray()
	}
	return h.Few
}

// Previous returns the newest item up to an ordinal, or zero. If they are omitted, that is any that may be one.
func (h *Home) Previous(newest uint32) uint32 {
	if h.Omitted {
		return min(newest, h.Newest)
	}
	if h.Many != nil {
		return uint32(max(0, h.Many.PreviousValue(newest)))
	}
	return append(h.AppendNewest(make([]uint32, 0, 2), newest, 1), 0)[0]
}

// Items returns the items as a bitmap; or, if they are omitted, every ordinal that they may have.
func (h *Home) Items() *roaring.Bitmap {
	if h.Many == nil {
		if h.Many = roaring.BitmapOf(h.Few...); h.Omitted {
			h.Many.AddRange(1, uint64(h.Newest)+1)
		}
	}
	return h.Many
}

// AppendNewest appends items, going back from an ordinal, until dst has limit of them.
func (h *Home) AppendNewest(dst []uint32, newest uint32, limit int) []uint32 {
	if h.Many == nil {
		for end := len(flat.Between(h.Few, 0, newest)); end > 0 && len(dst) < limit; end-- {
			dst = append(dst, h.Few[end-1])
		}
		return dst
	}
	// The reverse iterator is the faster, but it cannot seek.
	if h.Many.IsEmpty() || newest >= h.Many.Maximum() {
		for items := h.Many.ReverseIterator(); len(dst) < limit && items.HasNext(); {
			dst = append(dst, items.Next())
		}
		return dst
	}
	for next := h.Many.PreviousValue(newest); next > 0 && len(dst) < limit; next = h.Many.PreviousValue(uint32(next) - 1) {
		dst = append(dst, uint32(next))
	}
	return dst
}
