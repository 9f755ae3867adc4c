package match

import (
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/wire"
)

// FlatSource is a Source that also offers its terms in the forms of package flat. The
// evaluator uses those for short queries, and bitmaps for the rest.
type FlatSource interface {
	Source
	// Bits returns nil for a term that is too sparse to be mirrored.
	Bits(term uint32) *flat.Bits
	// Sorted returns a term's items. It may build the list in space, and nobody may modify one that it did not.
	Sorted(term uint32, space *[]uint32) []uint32
	// Span returns ordinals that bound a term's items.
	Span(term uint32) (first, last uint32)
}

const (
	// flatTerms is the most terms for which a pass over each beats combining bitmaps.
	flatTerms = 8
	// Up to one item in probedSparsity, looking each item up beats reading every word.
	probedSparsity = 384
	// Down to one item in paintedSparsity, painting a block is worth its clearing.
	paintedSparsity = 1024
)

// sieve evaluates one expression on a FlatSource.
type sieve struct {
	source                FlatSource
	scratch               flat.Block
	driver, whole, sorted []uint32
	lists                 [flatTerms][]uint32
}

var sieves = sync.Pool{New: func() any { return &sieve{scratch: flat.NewBlock()} }}

// newSieve returns nil unless the source and the expression allow one.
func newSieve(expr *wire.Expr, source Source) *sieve {
	flatSource, ok := source.(FlatSource)
	if terms := 0; !ok || expr.Op == wire.Expr_TERM || !short(expr, &terms) {
		return nil
	}
	s := sieves.Get().(*sieve)
	s.source = flatSource
	return s
}

func (s *sieve) release() {
	s.source = nil
	sieves.Put(s)
}

func short(expr *wire.Expr, terms *int) bool {
	if expr.Op == wire.Expr_TERM {
		*terms++
		return *terms <= flatTerms
	}
	long := func(part *wire.Expr) bool { return !short(part, terms) }
	return expr.Op != wire.Expr_ONLY && len(expr.Include) > 0 && !slices.ContainsFunc(expr.Include, long) && !slices.ContainsFunc(expr.Exclude, long)
}

// Rarest returns the term with the fewest items among those that every match has, or nil.
func Rarest(expr *wire.Expr, source Source) (rarest *wire.Expr) {
	if expr.Op == wire.Expr_TERM {
		return expr
	}
	var fewest uint64
	for _, part := range expr.Include {
		if expr.Op == wire.Expr_AND && part.Op == wire.Expr_TERM {
			if count := source.Count(part.Term); rarest == nil || count < fewest {
				rarest, fewest = part, count
			}
		}
	}
	return rarest
}

// sift keeps those of the list that match expr, or those that do not. It takes it that they match known.
func (s *sieve) sift(list []uint32, expr, known *wire.Expr, matching bool) []uint32 {
	switch {
	case len(list) == 0 || expr == known:
		return list
	case expr.Op == wire.Expr_TERM:
		if bits := s.source.Bits(expr.Term); bits != nil {
			return bits.Sift(list, matching)
		}
		return s.scratch.Sift(list, s.source.Sorted(expr.Term, &s.sorted), matching)
	case matching != (expr.Op == wire.Expr_AND):
		// Those that match an OR, or fail an AND, are what the opposite leaves.
		return s.scratch.Sift(list, s.sift(slices.Clone(list), expr, known, !matching), false)
	}
	for _, part := range expr.Include {
		list = s.sift(list, part, known, matching)
	}
	if expr.Op == wire.Expr_AND {
		for _, part := range expr.Exclude {
			list = s.sift(list, part, known, false)
		}
	}
	return list
}

// AppendNewest appends matches, going back from an ordinal, until dst has limit of them.
// It reports false, and appends nothing, if the query is one for bitmaps.
func AppendNewest(dst []uint32, expr *wire.Expr, source Source, newest uint32, limit int) (_ []uint32, ok bool) {
	driver := Rarest(expr, source)
	if driver == nil {
		return dst, false
	}
	s := newSieve(expr, source)
	if s == nil {
		return dst, false
	}
	defer s.release()
	items := s.source.Sorted(driver.Term, &s.whole)
	end, found := slices.BinarySearch(items, newest)
	if found {
		end++
	}
	// Most queries end with the first piece, or need the whole list.
	for size := 1024; end > 0 && len(dst) < limit; size *= 4 {
		start := max(0, end-size)
		s.driver = append(s.driver[:0], items[start:end]...)
		matches := s.sift(s.driver, expr, driver, true)
		for i := len(matches) - 1; i >= 0 && len(dst) < limit; i-- {
			dst = append(dst, matches[i])
		}
		end = start
	}
	return dst, true
}

// count reports false if the query is one for bitmaps.
func (s *sieve) count(expr *wire.Expr) (count uint64, ok bool) {
	first, last := s.span(expr)
	if first > last {
		return 0, true
	}
	ordinals, driver := uint64(last-first)+1, Rarest(expr, s.source)
	if driver == nil || s.source.Count(driver.Term) > ordinals/probedSparsity {
		if a, b, both := s.twoMirrors(expr); both {
			return a.Shared(b), true
		}
		if paintable(expr) && Bound(expr, s.source) > ordinals/paintedSparsity {
			return s.paintAll(expr, first, last), true
		}
	}
	if driver == nil {
		return 0, false
	}
	s.driver = append(s.driver[:0], s.source.Sorted(driver.Term, &s.sorted)...)
	return uint64(len(s.sift(s.driver, expr, driver, true))), true
}

func (s *sieve) span(expr *wire.Expr) (first, last uint32) {
	if expr.Op == wire.Expr_TERM {
		return s.source.Span(expr.Term)
	}
	first, last = s.span(expr.Include[0])
	for _, part := range expr.Include[1:] {
		if from, to := s.span(part); expr.Op == wire.Expr_AND {
			first, last = max(first, from), min(last, to)
		} else {
			first, last = min(first, from), max(last, to)
		}
	}
	return first, last
}

func (s *sieve) twoMirrors(expr *wire.Expr) (a, b *flat.Bits, ok bool) {
	if expr.Op != wire.Expr_AND || len(expr.Include) != 2 || len(expr.Exclude) > 0 || !allTerms(expr.Include) {
		return a, b, false
	}
	a, b = s.source.Bits(expr.Include[0].Term), s.source.Bits(expr.Include[1].Term)
	return a, b, a != nil && b != nil
}

func allTerms(parts []*wire.Expr) bool {
	return !slices.ContainsFunc(parts, func(part *wire.Expr) bool { return part.Op != wire.Expr_TERM })
}

// paintable reports whether expr is some terms less some others, which one block can hold.
func paintable(expr *wire.Expr) bool {
	union := func(part *wire.Expr) bool { return part.Op != wire.Expr_AND && allTerms(part.Include) }
	other := func(part *wire.Expr) bool { return !union(part) }
	return union(expr) || expr.Op == wire.Expr_AND && len(expr.Include) == 1 && union(expr.Include[0]) && !slices.ContainsFunc(expr.Exclude, other)
}

// stroke is a term to paint or to clear.
type stroke struct {
	bits    *flat.Bits
	list    []uint32
	present bool
}

func (s *sieve) appendStrokes(strokes []stroke, expr *wire.Expr, present bool, ordinals uint32) []stroke {
	if expr.Op == wire.Expr_TERM {
		// A word takes less time than an item of a list.
		if s.source.Count(expr.Term) > uint64(ordinals/128) {
			if bits := s.source.Bits(expr.Term); bits != nil {
				return append(strokes, stroke{bits: bits, present: present})
			}
		}
		return append(strokes, stroke{list: s.source.Sorted(expr.Term, &s.lists[len(strokes)]), present: present})
	}
	for _, part := range expr.Include {
		strokes = s.appendStrokes(strokes, part, present, ordinals)
	}
	if expr.Op == wire.Expr_AND {
		for _, part := range expr.Exclude {
			strokes = s.appendStrokes(strokes, part, false, ordinals)
		}
	}
	return strokes
}

func (s *sieve) paintAll(expr *wire.Expr, first, last uint32) (count uint64) {
	strokes := s.appendStrokes(make([]stroke, 0, flatTerms), expr, true, last-first)
	for number := flat.BlockOf(first); number <= flat.BlockOf(last); number++ {
		for i := range strokes {
			if stroke := &strokes[i]; stroke.bits != nil {
				s.scratch.Paint(stroke.bits.Block(number), stroke.present)
			} else {
				stroke.list = s.scratch.PaintList(number, stroke.list, stroke.present)
			}
		}
		count += s.scratch.Drain()
	}
	return count
}
