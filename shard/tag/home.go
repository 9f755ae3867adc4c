package tag

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// longestList bounds what a write may have to move. Only a term that is kept from splitting gets so large.
const longestList = 1 << 17

// listable reports whether a home does better without a bitmap. Searches read a sparse term as a list anyway.
func listable(count uint64, newest uint32) bool {
	return count < wire.ManyItems || count < longestList && !wire.Dense(count, newest)
}

// home is one term's items, in one of three forms.
type home struct {
	few []uint32 // sorted
	// lent is set once a reader has few, which may then only be appended to. It is nil for an empty home.
	lent  *atomic.Bool
	many  *bitmap
	split *summary
}

// bitmap is the items of a large home. A search uses them after the group's lock is
// released, so it gets a frozen copy that shares containers with the working one.
// Sharing writes flags to the bitmap that is copied, never to the frozen copy.
type bitmap struct {
	count  uint64
	newest uint32 // no item is newer

	mu      sync.Mutex // readers freeze
	working *roaring.Bitmap
	frozen  *roaring.Bitmap // nil after a change
	listed  func() []uint32 // frozen, as a list
	// mirror follows working, from when the home is first read while dense until it is dense no more.
	mirror *flat.Mirror
}

func (b *bitmap) dense() bool { return wire.Dense(b.count, b.newest) }

func newBitmap(items *roaring.Bitmap) *bitmap {
	items.SetCopyOnWrite(true)
	return &bitmap{count: items.GetCardinality(), newest: items.Maximum(), working: items}
}

func (h *home) count() uint64 {
	if h.split != nil {
		return h.split.count
	}
	if h.many != nil {
		return h.many.count
	}
	return uint64(len(h.few))
}

func (h *home) newest() uint32 {
	switch {
	case h.split != nil:
		return h.split.newest
	case h.many != nil:
		return h.many.newest
	case len(h.few) > 0:
		return h.few[len(h.few)-1]
	default:
		return 0
	}
}

// lists reports whether the home leaves room for an item.
func (h *home) lists(ordinal uint32) bool {
	if h.split != nil {
		return ordinal <= h.split.newest
	}
	if h.many != nil {
		return h.many.working.Contains(ordinal)
	}
	_, found := slices.BinarySearch(h.few, ordinal)
	return found
}

func (h *home) apply(ordinal uint32, added bool) {
	if h.split != nil {
		h.split.apply(ordinal, added)
		return
	}
	if b := h.many; b != nil {
		b.frozen, b.listed, b.newest = nil, nil, max(b.newest, ordinal)
		if !b.dense() {
			b.mirror = nil
		} else if b.mirror != nil {
			b.mirror.Set(ordinal, added)
		}
		if added && b.working.CheckedAdd(ordinal) {
			b.count++
		} else if !added && b.working.CheckedRemove(ordinal) {
			if b.count--; b.count == 0 {
				h.many = nil
			}
		}
		return
	}
	i, found := len(h.few), false
	if i > 0 && ordinal <= h.few[i-1] { // new items come last, and need no search
		i, found = slices.BinarySearch(h.few, ordinal)
	}
	if added == found {
		return
	}
	if h.lent == nil {
		h.lent = new(atomic.Bool)
	} else if i < len(h.few) && h.lent.Load() {
		h.few = append(make([]uint32, 0, len(h.few)+len(h.few)/8+1), h.few...)
		h.lent.Store(false)
	}
	if added {
		h.few = slices.Insert(rows.Roomy(h.few), i, ordinal)
	} else {
		h.few = slices.Delete(h.few, i, i+1)
	}
	if !listable(h.count(), h.newest()) {
		*h = home{many: newBitmap(roaring.BitmapOf(h.few...))}
	}
}

func (h *home) reach() uint64 {
	if h.many != nil {
		return h.many.count
	}
	return rows.Reach(h.few)
}

func (h *home) share() wire.Home {
	b := h.many
	if b == nil {
		if h.lent != nil && !h.lent.Load() {
			h.lent.Store(true)
		}
		return wire.Home{Count: h.count(), Newest: h.newest(), Omitted: h.split != nil, Few: slices.Clip(h.few)}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.frozen == nil {
		b.frozen = b.working.Clone()
		b.frozen.SetCopyOnWrite(false)
		b.listed = sync.OnceValue(b.frozen.ToArray)
		if b.mirror == nil && b.dense() {
			b.mirror = flat.NewMirror(b.frozen.ToArray())
		}
	}
	shared := wire.Home{Count: b.count, Newest: b.newest, Many: b.frozen, Listed: b.listed}
	if b.mirror != nil {
		shared.Bits = b.mirror.Freeze()
	}
	return shared
}

func (h *home) bytes() int {
	switch {
	case h.split != nil:
		return h.split.bytes()
	case h.many != nil: // with what readers may add
		size := bitmapBytes(h.many.count, h.many.newest) + 4*int(h.many.count)
		if h.many.dense() {
			size += int(flat.BlockOf(h.many.newest)+1) * flat.BlockBytes
		}
		return size
	default:
		return 4 * cap(h.few)
	}
}

func bitmapBytes(count uint64, newest uint32) int {
	containers := min(count, uint64(newest>>16)+1)
	return int(300 + 80*containers + min(3*count, containers<<13))
}

// The first byte of a stored home.
const (
	formFew byte = iota + 1
	formMany
	formSplit
)

func appendHome(dst []byte, h *home) []byte {
	switch {
	case h.split != nil:
		return h.split.append(append(dst, formSplit))
	case h.many != nil:
		return rows.AppendBitmap(append(dst, formMany), h.many.working)
	case len(h.few) > 0:
		dst = append(dst, formFew)
	}
	var last uint32
	for _, ordinal := range h.few {
		dst, last = binary.AppendUvarint(dst, uint64(ordinal-last)), ordinal
	}
	return dst
}

func decodeHome(data []byte) (h home, err error) {
	in := codec.NewReader(data)
	switch in.Byte() {
	case formFew:
		h.few, h.lent = make([]uint32, 0, countVarints(data)), new(atomic.Bool)
		for last := uint32(0); in.More(); h.few = append(h.few, last) {
			last += uint32(in.Uvarint())
		}
		return h, in.Err()
	case formMany:
		items, err := rows.ReadBitmap(&in)
		if err != nil || items.IsEmpty() {
			return h, cmp.Or(err, codec.ErrMalformed)
		}
		return home{many: newBitmap(items)}, nil
	case formSplit:
		h.split, err = decodeSummary(&in)
		return h, err
	default:
		return h, codec.ErrMalformed
	}
}

func countVarints(data []byte) (count int) {
	for _, b := range data {
		count += int(^b >> 7)
	}
	return count
}
