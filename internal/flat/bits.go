package flat

import "slices"

// Bits is a set of ordinals, a bit each. Only Reset and Put change it.
type Bits struct {
	first  uint32 // the number of the first block
	blocks []Block
}

// Block returns the block with a number, which nobody may modify.
func (b *Bits) Block(number uint32) Block {
	if i := number - b.first; int(i) < len(b.blocks) {
		return b.blocks[i]
	}
	return empty
}

// Blocks returns how many blocks the set has.
func (b *Bits) Blocks() (count uint64) {
	for _, block := range b.blocks {
		count += bitOf(!block.Absent())
	}
	return count
}

// Reset empties the set, and makes room for the blocks with numbers from first to last.
func (b *Bits) Reset(first, last uint32) {
	b.first, b.blocks = first, b.blocks[:0]
	for range last - first + 1 {
		b.blocks = append(b.blocks, empty)
	}
}

// Put makes a block part of the set, without copying it.
func (b *Bits) Put(number uint32, block Block) { b.blocks[number-b.first] = block }

// Sift keeps those of the list that are in the set, or those that are not. It reuses the list.
func (b *Bits) Sift(list []uint32, present bool) []uint32 {
	kept, flip, first, blocks := 0, bitOf(!present), b.first, b.blocks
	for _, ordinal := range list { // with no branch on the outcome, so that cache misses overlap
		var bit uint64
		if i := BlockOf(ordinal) - first; int(i) < len(blocks) {
			bit = blocks[i].bit(ordinal)
		}
		list[kept] = ordinal
		kept += int(bit ^ flip)
	}
	return list[:kept]
}

// Shared returns how many ordinals two sets share.
func (b *Bits) Shared(other *Bits) (count uint64) {
	for i, block := range b.blocks {
		if theirs := other.Block(b.first + uint32(i)); !block.Absent() && !theirs.Absent() {
			count += block.Shared(theirs)
		}
	}
	return count
}

// Mirror is Bits that can be changed.
type Mirror struct {
	Bits
	frozen *Bits // the last copy, whose blocks a change must leave alone
	stale  bool
}

// NewMirror returns the mirror of a sorted list, which must not be empty.
func NewMirror(list []uint32) *Mirror {
	m := &Mirror{Bits: Bits{first: BlockOf(list[0])}}
	for len(list) > 0 {
		number := BlockOf(list[0])
		list = m.own(number).PaintList(number, list, true)
	}
	return m
}

// own returns a block that no frozen copy shares.
func (m *Mirror) own(number uint32) Block {
	if number < m.first {
		m.first, m.blocks = number, append(slices.Repeat([]Block{empty}, int(m.first-number)), m.blocks...)
	}
	for int(number-m.first) >= len(m.blocks) {
		m.blocks = append(m.blocks, empty)
	}
	block := &m.blocks[number-m.first]
	if old := *block; old == empty || m.frozen != nil && old == m.frozen.Block(number) {
		*block = NewBlock()
		block.Copy(old)
	}
	return *block
}

// Set adds or removes an ordinal.
func (m *Mirror) Set(ordinal uint32, present bool) {
	m.own(BlockOf(ordinal)).Set(ordinal, present)
	m.stale = true
}

// Freeze returns a copy that later changes leave as it is. The two share the blocks that do not change.
func (m *Mirror) Freeze() *Bits {
	if m.frozen == nil || m.stale {
		m.frozen, m.stale = &Bits{m.first, slices.Clone(m.blocks)}, false
	}
	return m.frozen
}
