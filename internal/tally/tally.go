// Package tally counts by term, and ranks the counts. Ties rank by lowest term.
package tally

import (
	"iter"
	"math"
	"slices"
)

// Count is a term and its count. Counts sort in order of rank: the highest
// first, and of equal ones the lowest term, which is the oldest.
type Count uint64

// CountOf returns a term's count.
func CountOf(term, n uint32) Count { return Count(^n)<<32 | Count(term) }

// Term returns what was counted.
func (c Count) Term() uint32 { return uint32(c) }

// N returns how many there were.
func (c Count) N() uint32 { return ^uint32(c >> 32) }

const blockTerms = 256

type block [blockTerms]uint32

// Counts holds a count for every term. Term numbers are dense, so it is an array, several
// times faster than a map, in blocks that exist only where needed. The zero value is empty.
type Counts struct {
	blocks []*block
	used   int
	// ceilings has, for each of the first blocks, a number that none of its counts exceeds.
	ceilings []uint32
}

// Get returns a term's count.
func (c *Counts) Get(term uint32) uint32 {
	if b := c.find(term); b != nil {
		return b[term%blockTerms]
	}
	return 0
}

func (c *Counts) find(term uint32) *block {
	if i := int(term / blockTerms); i < len(c.blocks) {
		return c.blocks[i]
	}
	return nil
}

func (c *Counts) create(term uint32) *block {
	i := int(term / blockTerms)
	c.blocks = append(c.blocks, make([]*block, max(0, i+1-len(c.blocks)))...)
	c.blocks[i] = new(block)
	c.used++
	return c.blocks[i]
}

// Add changes a term's count.
func (c *Counts) Add(term uint32, delta int) {
	b := c.find(term)
	if b == nil {
		b = c.create(term)
	}
	b[term%blockTerms] += uint32(delta)
	if i := int(term / blockTerms); i < len(c.ceilings) {
		c.ceilings[i] = max(c.ceilings[i], b[term%blockTerms])
	}
}

// AddEach adds one for each of terms. It leaves the ceilings for Top to work out.
func (c *Counts) AddEach(terms []uint32) {
	c.ceilings = c.ceilings[:0]
	for _, term := range terms {
		b := c.find(term)
		if b == nil {
			b = c.create(term)
		}
		b[term%blockTerms]++
	}
}

// All yields the counts that are not zero, in order of term.
func (c *Counts) All() iter.Seq[Count] {
	return func(yield func(Count) bool) {
		for i, b := range c.blocks {
			if b == nil {
				continue
			}
			for j, n := range b {
				if n > 0 && !yield(CountOf(uint32(i*blockTerms+j), n)) {
					return
				}
			}
		}
	}
}

// Top returns the first counts in order of rank, none of them zero. It reads only
// the blocks whose ceilings let them hold one, and corrects those, so it is a write.
func (c *Counts) Top(limit int) []Count {
	for i := len(c.ceilings); i < len(c.blocks); i++ {
		c.ceilings = append(c.ceilings, c.blocks[i].highest())
	}
	hopes := make([]Count, 0, c.used) // the best that each block could hold
	for i, ceiling := range c.ceilings {
		if ceiling > 0 {
			hopes = append(hopes, CountOf(uint32(i*blockTerms), ceiling))
		}
	}
	slices.Sort(hopes)
	var top []Count
	worst := CountOf(math.MaxUint32, 1)
	for _, hope := range hopes {
		if hope > worst {
			break
		}
		i := hope.Term() / blockTerms
		c.ceilings[i] = c.blocks[i].highest()
		for j, n := range c.blocks[i] {
			if count := CountOf(hope.Term()+uint32(j), n); count <= worst {
				top = append(top, count)
			}
		}
		if len(top) > 2*limit {
			slices.Sort(top)
			top, worst = top[:limit], top[limit]
		}
	}
	slices.Sort(top)
	return top[:min(limit, len(top))]
}

func (b *block) highest() uint32 {
	if b == nil {
		return 0
	}
	return slices.Max(b[:])
}

// Bytes estimates the memory that the counts take.
func (c *Counts) Bytes() int { return 12*cap(c.blocks) + 4*blockTerms*c.used }
