// Package flat has the inner loops of searches, over sorted lists and plain bits.
//
// Below a density of one in 16, roaring intersects two arrays one comparison at a time,
// which is a hundred times slower than its bitmaps, and that is where most hot tags are.
// So bitmaps stay the stored form, and those that are worth it are mirrored as Bits.
package flat

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// A Block has a bit for each ordinal of a roaring container.
const (
	// BlockBits is how many low bits of an ordinal choose its place in a Block.
	BlockBits  = 16
	blockWords = 1 << BlockBits / 64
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
func NewBlock() Block { return blockOver(new([blockWords]uint64)) }

// NewBlocks returns empty blocks that lie side by side in memory, which is freed only with the last of them.
// Past the processor's cache, they are read in half the time of scattered ones.
func NewBlocks(count int) []Block {
	blocks, words := make([]Block, count), make([][blockWords]uint64, count)
	for i := range blocks {
		blocks[i] = blockOver(&words[i])
	}
	return blocks
}

func blockOver(words *[blockWords]uint64) Block {
	b := Block{words: words}
	// Roaring shares the words only if they have over 4,096 bits set.
	for i := range 4096/64 + 1 {
		b.words[i] = math.MaxUint64
	}
	b.vector = roaring.FromDense(b.words[:], false)
	clear(b.words[:4096/64+1])
	return b
}

var empty = NewBlock()

// Set adds an ordinal, or removes it.
func (b Block) Set(ordinal uint32, present bool) {
	word := &b.words[uint16(ordinal)/64]
	*word = *word&^(1<<(ordinal%64)) | bitOf(present)<<(ordinal%64)
}

// Has reports whether an ordinal is in the block.
func (b Block) Has(ordinal uint32) bool { return b.words[uint16(ordinal)/64]&(1<<(ordinal%64)) != 0 }

// Absent reports whether the block stands for one that a Bits does not have.
func (b Block) Absent() bool { return b.words == empty.words }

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

// Copy makes the block hold what another does.
func (b Block) Copy(other Block) { copy(b.words[:], other.words[:]) }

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
	if len(list) > 0 && BlockOf(list[0]) < number {
		list = list[Through(list, number<<BlockBits-1):]
	}
	// Reading on in order is faster than searching for the block's end, since the list is seldom in the processor's cache.
	i, words := 0, b.words
	for ; present && i+4 <= len(list) && BlockOf(list[i+3]) == number; i += 4 {
		four := (*[4]uint32)(list[i:])
		words[uint16(four[0])/64] |= 1 << (four[0] % 64)
		words[uint16(four[1])/64] |= 1 << (four[1] % 64)
		words[uint16(four[2])/64] |= 1 << (four[2] % 64)
		words[uint16(four[3])/64] |= 1 << (four[3] % 64)
	}
	for ; !present && i+4 <= len(list) && BlockOf(list[i+3]) == number; i += 4 {
		four := (*[4]uint32)(list[i:])
		words[uint16(four[0])/64] &^= 1 << (four[0] % 64)
		words[uint16(four[1])/64] &^= 1 << (four[1] % 64)
		words[uint16(four[2])/64] &^= 1 << (four[2] % 64)
		words[uint16(four[3])/64] &^= 1 << (four[3] % 64)
	}
	for ; i < len(list) && BlockOf(list[i]) == number; i++ {
		b.Set(list[i], present)
	}
	return list[i:]
}

// BlockOf returns the number of an ordinal's block.
func BlockOf(ordinal uint32) uint32 { return ordinal >> BlockBits }

func bitOf(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
