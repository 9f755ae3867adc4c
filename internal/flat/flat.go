// Package flat has the inner loops of searches, over sorted lists and plain bits.
//
// Below a density of one in 16, roaring intersects two arrays one comparison at a time,
// which is a hundred times slower than its bitmaps, and that is where most hot tags are.
// So bitmaps stay the stored form, and those that are worth it are mirrored as Bits.
package flat

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A Block has a bit for each ordinal of a roaring container.
const (
	blockBits  = 16
	blockWords = 1 << blockBits / 64
	// BlockBytes is the memory that a Block takes.
	BlockBytes = 8*blockWords + 256
)

// Block is a set of ordinals that differ only in their low 16 bits.
type Block struct {
	words *[blockWords]uint64
	// vector is a bitmap of one container that has the same words, so that roaring's vector code
	// counts them. It is good for nothing but AndCardinality, since its own count is not kept.
	vector *roaring.Bitmap
}

// NewBlock returns an empty block.
func NewBlock() Block {
	b := Block{words: new([blockWords]uint64)}
	// Roaring shares the words only if they have over 4,096 bits set.
	for i := range 4096/64 + 1 {
		b.words[i] = math.MaxUint64
	}
	b.vector = roaring.FromDense(b.words[:], false)
	clear(b.words[:4096/64+1])
	return b
}

var empty = NewBlock()

func (b Block) set(ordinal uint32)   { b.words[uint16(ordinal)/64] |= 1 << (ordinal % 64) }
func (b Block) unset(ordinal uint32) { b.words[uint16(ordinal)/64] &^= 1 << (ordinal % 64) }
func (b Block) bit(ordinal uint32) uint64 {
	return b.words[uint16(ordinal)/64] >> (ordinal % 64) & 1
}

// Shared returns how many ordinals two blocks share.
func (b Block) Shared(other Block) uint64 { return b.vector.AndCardinality(other.vector) }

// Drain returns how many ordinals the block has, and empties it.
func (b Block) Drain() uint64 {
	defer clear(b.words[:])
	return b.Shared(b)
}

// Paint sets the ordinals of another block, or clears them.
func (b Block) Paint(other Block, present bool) {
	into, from := b.words, other.words
	if present {
		for i := 0; i < blockWords; i += 4 {
			x, y := (*[4]uint64)(into[i:]), (*[4]uint64)(from[i:])
			x[0], x[1], x[2], x[3] = x[0]|y[0], x[1]|y[1], x[2]|y[2], x[3]|y[3]
		}
		return
	}
	for i := 0; i < blockWords; i += 4 {
		x, y := (*[4]uint64)(into[i:]), (*[4]uint64)(from[i:])
		x[0], x[1], x[2], x[3] = x[0]&^y[0], x[1]&^y[1], x[2]&^y[2], x[3]&^y[3]
	}
}

// PaintList sets, or clears, those ordinals of a sorted list that fall in the block with a number.
// It returns the ones after them.
func (b Block) PaintList(number uint32, list []uint32, present bool) (rest []uint32) {
	i, words := 0, b.words
	for i < len(list) && list[i]>>blockBits < number {
		i++
	}
	if present {
		for ; i < len(list) && list[i]>>blockBits == number; i++ {
			words[uint16(list[i])/64] |= 1 << (list[i] % 64)
		}
	} else {
		for ; i < len(list) && list[i]>>blockBits == number; i++ {
			words[uint16(list[i])/64] &^= 1 << (list[i] % 64)
		}
	}
	return list[i:]
}

// skewed is how many times longer a list must be for searching it to beat reading it all.
const skewed = 48

// Sift keeps those of a sorted list that are in another, or those that are not. It reuses
// the list. The block is scratch space: it is empty before and after.
func (b Block) Sift(list, other []uint32, present bool) []uint32 {
	kept := 0
	if len(other) > skewed*len(list) {
		for _, ordinal := range list {
			at, found := slices.BinarySearch(other, ordinal)
			list[kept], other = ordinal, other[at:]
			kept += int(bitOf(found == present))
		}
		return list[:kept]
	}
	// A block at a time: mark the list, strike out the other, and read the marks back.
	flip := bitOf(present)
	for rest := list; len(rest) > 0; {
		number, marked := BlockOf(rest[0]), rest
		rest, other = b.PaintList(number, rest, true), b.PaintList(number, other, false)
		for _, ordinal := range marked[:len(marked)-len(rest)] {
			list[kept] = ordinal
			kept += int(b.bit(ordinal) ^ flip)
			b.unset(ordinal)
		}
	}
	return list[:kept]
}

// BlockOf returns the number of an ordinal's block.
func BlockOf(ordinal uint32) uint32 { return ordinal >> blockBits }

func bitOf(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
