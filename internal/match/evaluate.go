package match

import (
	"cmp"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/wire"
)

// Source holds the ordinals of each term. The evaluator never modifies them.
type Source interface {
	Items(term uint32) *roaring.Bitmap
	Count(term uint32) uint64
}

// CardSource is a Source that has the items' cards, and so can evaluate ONLY.
type CardSource interface {
	// Only returns those of the items whose every tag satisfies among.
	Only(items *roaring.Bitmap, among func(term uint32) bool) *roaring.Bitmap
}

// Nothing is the empty bitmap. Nobody may modify it.
var Nothing = roaring.New()

// Evaluate returns the ordinals that match expr. The result may be one of the
// source's own bitmaps, so the caller must not modify it.
func Evaluate(expr *wire.Expr, source Source) *roaring.Bitmap {
	switch {
	case expr.Op == wire.Expr_TERM:
		return source.Items(expr.Term)
	case expr.Op == wire.Expr_ONLY:
		terms := AppendTerms(nil, expr)
		return source.(CardSource).Only(unite(expr.Include, source), func(term uint32) bool { return slices.Contains(terms, term) })
	case expr.Op == wire.Expr_AND && len(expr.Include) > 0:
		return intersect(rarestFirst(expr.Include, source), expr.Exclude, source)
	default:
		return unite(expr.Include, source)
	}
}

// Count returns how many ordinals match expr. It counts the last step of an AND
// without building its result.
func Count(expr *wire.Expr, source Source) uint64 {
	if s := newSieve(expr, source); s != nil {
		count, ok := s.count(expr)
		if s.release(); ok {
			return count
		}
	}
	switch {
	case expr.Op == wire.Expr_TERM:
		return source.Count(expr.Term)
	case expr.Op != wire.Expr_AND || len(expr.Include) == 0:
		return Evaluate(expr, source).GetCardinality()
	}
	include := rarestFirst(expr.Include, source)
	if last := len(expr.Exclude) - 1; last >= 0 {
		kept := intersect(include, expr.Exclude[:last], source)
		return kept.GetCardinality() - kept.AndCardinality(Evaluate(expr.Exclude[last], source))
	}
	last := len(include) - 1
	if last == 0 {
		return Count(include[0], source)
	}
	return intersect(include[:last], nil, source).AndCardinality(Evaluate(include[last], source))
}

// Matches reports whether an item with the given terms matches expr, which must not hold ONLY.
func Matches(expr *wire.Expr, terms []uint32) bool {
	if expr.Op == wire.Expr_TERM {
		return slices.Contains(terms, expr.Term)
	}
	all := expr.Op == wire.Expr_AND
	for _, part := range expr.Include {
		if Matches(part, terms) != all {
			return !all
		}
	}
	return all && !slices.ContainsFunc(expr.Exclude, func(part *wire.Expr) bool { return Matches(part, terms) })
}

// Bound returns a number that the count of expr cannot exceed, from counts alone.
func Bound(expr *wire.Expr, source Source) uint64 {
	if expr.Op == wire.Expr_TERM {
		return source.Count(expr.Term)
	}
	least, sum := uint64(math.MaxUint64), uint64(0)
	for _, part := range expr.Include {
		bound := Bound(part, source)
		least, sum = min(least, bound), sum+bound
	}
	if expr.Op == wire.Expr_AND {
		return min(least, sum)
	}
	return sum
}

func rarestFirst(parts []*wire.Expr, source Source) []*wire.Expr {
	if len(parts) <= 2 { // one intersection costs the same in either order
		return parts
	}
	bounds := make(map[*wire.Expr]uint64, len(parts))
	for _, part := range parts {
		bounds[part] = Bound(part, source)
	}
	return slices.SortedFunc(slices.Values(parts), func(a, b *wire.Expr) int {
		return cmp.Compare(bounds[a], bounds[b])
	})
}

func intersect(include, exclude []*wire.Expr, source Source) *roaring.Bitmap {
	result := Evaluate(include[0], source)
	for _, part := range include[1:] {
		if result.IsEmpty() {
			return Nothing
		}
		result = roaring.And(result, Evaluate(part, source))
	}
	for _, part := range exclude {
		if result.IsEmpty() {
			return Nothing
		}
		result = roaring.AndNot(result, Evaluate(part, source))
	}
	return result
}

// uniteAtOnce bounds how many intermediate results a long OR holds in memory.
const uniteAtOnce = 256

func unite(parts []*wire.Expr, source Source) *roaring.Bitmap {
	operands := make([]*roaring.Bitmap, 0, min(len(parts), uniteAtOnce))
	if lists, ok := source.(FlatSource); ok && len(parts) > uniteAtOnce {
		var listed *roaring.Bitmap
		listed, parts = uniteLists(parts, lists)
		operands = append(operands, listed)
	}
	for _, part := range parts {
		if len(operands) == uniteAtOnce {
			operands = append(operands[:0], roaring.FastOr(operands...))
		}
		if operand := Evaluate(part, source); !operand.IsEmpty() {
			operands = append(operands, operand)
		}
	}
	switch len(operands) {
	case 0:
		return Nothing
	case 1:
		return operands[0]
	case 2:
		return roaring.Or(operands[0], operands[1])
	default:
		return roaring.FastOr(operands...)
	}
}

// listedItems is the most items at which a term is read as a list, in a long OR.
const listedItems = 4096

// uniteLists returns the union of the parts that are rare terms, which are dear to turn into bitmaps one by one, and the other parts.
func uniteLists(parts []*wire.Expr, source FlatSource) (listed *roaring.Bitmap, others []*wire.Expr) {
	first, last := uint32(math.MaxUint32), uint32(0)
	for _, part := range parts {
		if part.Op == wire.Expr_TERM {
			from, to := source.Span(part.Term)
			first, last = min(first, from&^math.MaxUint16), max(last, to)
		}
	}
	if first > last || int((last-first)/64) > 1024*len(parts) { // a plain bit for every ordinal would dwarf the lists
		return Nothing, parts
	}
	bits := make([]uint64, (last-first)/64+1)
	var space []uint32
	for _, part := range parts {
		if part.Op != wire.Expr_TERM || source.Count(part.Term) > listedItems {
			others = append(others, part)
			continue
		}
		for _, ordinal := range source.Sorted(part.Term, &space) {
			if word := (ordinal - first) / 64; int(word) < len(bits) { // unless the row is damaged
				bits[word] |= 1 << (ordinal % 64)
			}
		}
	}
	return roaring.AddOffset(roaring.FromDense(bits, false), first), others
}
