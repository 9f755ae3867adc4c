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
	// Listed reports whether Sorted has a mirrored term at hand.
	Listed() bool
	// Span returns ordinals that bound a term's items.
	Span(term uint32) (first, last uint32)
}

const (
	// FlatTerms is the most terms for which a pass over each beats combining bitmaps.
	FlatTerms = 8
	// Up to paintedItems in a block, a list is painted sooner than its mirror is read.
	paintedItems = 512
	// Down to one item in paintedSparsity, painting a block is worth its clearing.
	paintedSparsity = 1024
)

// sieve evaluates one expression on a FlatSource.
type sieve struct {
	source                FlatSource
	scratch               flat.Block
	driver, whole, sorted []uint32
	lists                 [FlatTerms][]uint32
}

var sieves = sync.Pool{New: func() any { return &sieve{scratch: flat.NewBlock()} }}

// newSieve returns nil unless the source and the expression allow one.
func newSieve(expr *wire.Expr, source Source) *sieve {
	if flatSource, ok := source.(FlatSource); ok && expr.Op != wire.Expr_TERM && Short(expr) {
		return sieveOver(flatSource)
	}
	return nil
}

func sieveOver(source FlatSource) *sieve {
	s := sieves.Get().(*sieve)
	s.source = source
	return s
}

func (s *sieve) release() {
	s.source = nil
	sieves.Put(s)
}

// Short reports whether an expression is one for lists and plain bits, rather than bitmaps.
func Short(expr *wire.Expr) bool {
	terms := 0
	return short(expr, &terms)
}

func short(expr *wire.Expr, terms *int) bool {
	if expr.Op == wire.Expr_TERM {
		*terms++
		return *terms <= FlatTerms
	}
	long := func(part *wire.Expr) bool { return !short(part, terms) }
	return expr.Op != wire.Expr_ONLY && len(expr.Include) > 0 && !slices.ContainsFunc(expr.Include, long) && !slices.ContainsFunc(expr.Exclude, long)
}

// Rarest returns the term with the fewest items among those that every match has, or nil.
func Rarest(expr *wire.Expr, source Source) (rarest *wire.Expr) {
	var fewest uint64
	for part := range Required(expr) {
		if count := source.Count(part.Term); rarest == nil || count < fewest {
			rarest, fewest = part, count
		}
	}
	return rarest
}

// Sift keeps those of a sorted list that match a short expression. It reuses the list.
func Sift(list []uint32, expr *wire.Expr, source FlatSource) []uint32 {
	s := sieveOver(source)
	defer s.release()
	return s.sift(list, expr, true)
}

// matchesAmong returns those of a driver's items that match the rest of its AND.
func (s *sieve) matchesAmong(items []uint32, expr, driver *wire.Expr) []uint32 {
	s.driver = append(s.driver[:0], items...)
	return s.siftByParts(s.driver, expr, driver, true)
}

// sift keeps those of the list that match expr, or those that do not.
func (s *sieve) sift(list []uint32, expr *wire.Expr, matching bool) []uint32 {
	switch {
	case len(list) == 0:
		return list
	case expr.Op == wire.Expr_TERM:
		if bits := s.source.Bits(expr.Term); bits != nil {
			return bits.Sift(list, matching)
		}
		return s.scratch.Sift(list, s.source.Sorted(expr.Term, &s.sorted), matching)
	case matching != (expr.Op == wire.Expr_AND):
		// Those that match an OR, or fail an AND, are what the opposite leaves.
		return s.scratch.Sift(list, s.sift(slices.Clone(list), expr, !matching), false)
	default:
		return s.siftByParts(list, expr, nil, matching)
	}
}

// siftByParts keeps those that match an AND, or fail an OR. It passes over one included part.
func (s *sieve) siftByParts(list []uint32, expr, known *wire.Expr, matching bool) []uint32 {
	for _, part := range expr.Include {
		if part != known {
			list = s.sift(list, part, matching)
		}
	}
	if expr.Op == wire.Expr_AND {
		for _, part := range expr.Exclude {
			list = s.sift(list, part, false)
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
	end := len(flat.Between(items, 0, newest))
	// Most queries end with the first piece, or need the whole list.
	for size := 1024; end > 0 && len(dst) < limit; size *= 4 {
		start := max(0, end-size)
		matches := s.matchesAmong(items[start:end], expr, driver)
		for i := len(matches) - 1; i >= 0 && len(dst) < limit; i-- {
			dst = append(dst, matches[i])
		}
		end = start
	}
	return dst, true
}
