package match

import (
	"slices"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/wire"
)

// count reports false if the query is one for bitmaps.
func (s *sieve) count(expr *wire.Expr) (count uint64, ok bool) {
	first, last := s.span(expr)
	if first > last {
		return 0, true
	}
	ordinals, driver := uint64(last-first)+1, Rarest(expr, s.source)
	if a, b, both := s.twoMirrors(expr); both {
		return a.Shared(b), true
	}
	broad := driver == nil || s.source.Bits(driver.Term) != nil
	if broad && paintable(expr) && Bound(expr, s.source) > ordinals/paintedSparsity {
		return s.paintAll(expr, first, last), true
	}
	if driver == nil {
		return 0, false
	}
	return uint64(len(s.matchesAmong(s.source.Sorted(driver.Term, &s.whole), expr, driver))), true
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

// turn orders strokes: painting before clearing, with mirrors first, where one can be copied, and last, where one need only be counted.
func (s stroke) turn() int {
	turn := 1
	if s.bits != nil {
		turn = 2
	}
	if s.present {
		return -turn
	}
	return turn
}

func (s *sieve) appendStrokes(strokes []stroke, expr *wire.Expr, present bool) []stroke {
	if expr.Op == wire.Expr_TERM {
		if bits := s.source.Bits(expr.Term); bits != nil && (!s.source.Listed() || s.source.Count(expr.Term) > paintedItems*bits.Blocks()) {
			return append(strokes, stroke{bits: bits, present: present})
		}
		return append(strokes, stroke{list: s.source.Sorted(expr.Term, &s.lists[len(strokes)]), present: present})
	}
	for _, part := range expr.Include {
		strokes = s.appendStrokes(strokes, part, present)
	}
	if expr.Op == wire.Expr_AND {
		for _, part := range expr.Exclude {
			strokes = s.appendStrokes(strokes, part, false)
		}
	}
	return strokes
}

func (s *sieve) paintAll(expr *wire.Expr, first, last uint32) (count uint64) {
	strokes := s.appendStrokes(make([]stroke, 0, FlatTerms), expr, true)
	slices.SortFunc(strokes, func(a, b stroke) int { return a.turn() - b.turn() })
	for number := flat.BlockOf(first); number <= flat.BlockOf(last); number++ {
		count += s.paint(strokes, number)
	}
	return count
}

// paint counts the matches in one block.
func (s *sieve) paint(strokes []stroke, number uint32) (count uint64) {
	painted := false
	for i := range strokes {
		switch stroke := &strokes[i]; {
		case !painted && !stroke.present:
			return 0
		case stroke.bits == nil:
			rest := s.scratch.PaintList(number, stroke.list, stroke.present)
			painted, stroke.list = painted || len(rest) < len(stroke.list), rest
		case stroke.bits.Block(number).Absent():
		case !painted:
			s.scratch.Copy(stroke.bits.Block(number))
			painted = true
		case !stroke.present && i == len(strokes)-1: // counting has vector code, and painting has none
			cleared := s.scratch.Shared(stroke.bits.Block(number))
			return s.scratch.Drain() - cleared
		default:
			s.scratch.Paint(stroke.bits.Block(number), stroke.present)
		}
	}
	if painted {
		count = s.scratch.Drain()
	}
	return count
}
