package stripe

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/shard/rows"
)

const (
	// buckets is how many rows a stripe's postings are spread over, by term.
	buckets = 1024
	// denseItems is how many items give a term a bitmap of its own.
	denseItems = 32
)

// postings says which of a stripe's items have each term in one bucket. Most
// terms are on a handful of a stripe's items, and a bitmap each would take many
// times the memory of its contents, so those share one sorted array.
type postings struct {
	sparse []pair      // sorted
	dense  []denseTerm // sorted by term
}

// pair is a term in the high half and an ordinal in the low half.
type pair uint64

func pairOf(term, ordinal uint32) pair { return pair(term)<<32 | pair(ordinal) }
func (p pair) term() uint32            { return uint32(p >> 32) }
func (p pair) ordinal() uint32         { return uint32(p) }

type denseTerm struct {
	term  uint32
	count uint32
	items *roaring.Bitmap
}

func (p *postings) findDense(term uint32) (int, bool) {
	if len(p.dense) == 0 { // as in most rows
		return 0, false
	}
	return slices.BinarySearchFunc(p.dense, term, func(d denseTerm, term uint32) int { return cmp.Compare(d.term, term) })
}

// findSparse returns the range of a term's pairs.
func (p *postings) findSparse(term uint32) (start, end int) {
	start, _ = slices.BinarySearch(p.sparse, pairOf(term, 0))
	for end = start; end < len(p.sparse) && p.sparse[end].term() == term; {
		end++
	}
	return start, end
}

func (p *postings) count(term uint32) uint64 {
	if i, found := p.findDense(term); found {
		return uint64(p.dense[i].count)
	}
	start, end := p.findSparse(term)
	return uint64(end - start)
}

func (p *postings) items(term uint32) *roaring.Bitmap {
	if i, found := p.findDense(term); found {
		return p.dense[i].items
	}
	if start, end := p.findSparse(term); start == end {
		return match.Nothing
	}
	return roaring.BitmapOf(p.appendItems(make([]uint32, 0, denseItems), term)...)
}

func (p *postings) appendItems(ordinals []uint32, term uint32) []uint32 {
	if i, found := p.findDense(term); found {
		start, count := len(ordinals), int(p.dense[i].count)
		ordinals = slices.Grow(ordinals, count)[:start+count]
		p.dense[i].items.ManyIterator().NextMany(ordinals[start:])
		return ordinals
	}
	start, end := p.findSparse(term)
	for _, pair := range p.sparse[start:end] {
		ordinals = append(ordinals, pair.ordinal())
	}
	return ordinals
}

func (p *postings) lists(term, ordinal uint32) bool {
	if i, found := p.findDense(term); found {
		return p.dense[i].items.Contains(ordinal)
	}
	_, found := slices.BinarySearch(p.sparse, pairOf(term, ordinal))
	return found
}

// add lists an ordinal under the term, unless it is there.
func (p *postings) add(term, ordinal uint32) {
	d, found := p.findDense(term)
	if found {
		if p.dense[d].items.CheckedAdd(ordinal) {
			p.dense[d].count++
		}
		return
	}
	i, found := slices.BinarySearch(p.sparse, pairOf(term, ordinal))
	if found {
		return
	}
	p.sparse = slices.Insert(rows.Roomy(p.sparse), i, pairOf(term, ordinal))
	// The term has that many only if one of the pairs half as far away is its own.
	has := func(at int) bool { return at >= 0 && at < len(p.sparse) && p.sparse[at].term() == term }
	if !has(i-denseItems/2) && !has(i+denseItems/2) {
		return
	}
	if start, end := p.findSparse(term); end-start >= denseItems {
		p.dense = slices.Insert(p.dense, d, denseTerm{term: term, count: uint32(end - start), items: p.items(term)})
		p.sparse = slices.Delete(p.sparse, start, end)
	}
}

// remove takes an ordinal out from under the term.
func (p *postings) remove(term, ordinal uint32) {
	if d, found := p.findDense(term); found {
		if !p.dense[d].items.CheckedRemove(ordinal) {
			return
		}
		if p.dense[d].count--; p.dense[d].count == 0 {
			p.dense = slices.Delete(p.dense, d, d+1)
		}
	} else if i, found := slices.BinarySearch(p.sparse, pairOf(term, ordinal)); found {
		p.sparse = slices.Delete(p.sparse, i, i+1)
	}
}

func (p *postings) bytes() int {
	size := 8 * cap(p.sparse)
	for _, d := range p.dense {
		size += 200 + min(3*int(d.count), 8<<10)
	}
	return size
}
