package match

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/wire"
)

// table lists each term's ordinals.
type table map[uint32][]uint32

func (t table) Items(term uint32) *roaring.Bitmap        { return roaring.BitmapOf(t[term]...) }
func (t table) Count(term uint32) uint64                 { return uint64(len(t[term])) }
func (t table) Bits(uint32) *flat.Bits                   { return nil }
func (t table) Sorted(term uint32, _ *[]uint32) []uint32 { return t[term] }

func (t table) Listed() bool { return true }

func (t table) Span(term uint32) (first, last uint32) {
	if len(t[term]) == 0 {
		return math.MaxUint32, 0
	}
	return t[term][0], t[term][len(t[term])-1]
}

func TestBitmapsAndCardsAgreeWithTheQueryAsWritten(t *testing.T) {
	const all, terms = 1, 600
	random, b := rand.New(rand.NewPCG(1, 1)), Builder{All: all}
	var build func(depth int) (*wire.Expr, func([]uint32) bool)
	build = func(depth int) (*wire.Expr, func([]uint32) bool) {
		kind, width := random.IntN(4), random.IntN(4)
		switch {
		case depth == 0 || kind == 0:
			term := random.Uint32N(1 + random.Uint32N(terms))
			return Term(term), func(has []uint32) bool { return slices.Contains(has, term) }
		case kind == 1:
			part, matches := build(depth - 1)
			return b.Not(part), func(has []uint32) bool { return !matches(has) }
		}
		var parts []*wire.Expr
		var tests []func([]uint32) bool
		for i := range width + 2*uniteAtOnce*random.IntN(2)*(kind-2) {
			part, matches := build((depth - 1) * max(0, 1-i/4))
			if i < 4 || !b.isAll(part) {
				parts, tests = append(parts, part), append(tests, matches)
			}
		}
		some := func(has []uint32, want bool) bool {
			return slices.ContainsFunc(tests, func(test func([]uint32) bool) bool { return test(has) == want })
		}
		if kind == 2 {
			return b.And(parts...), func(has []uint32) bool { return !some(has, false) }
		}
		return b.Or(parts...), func(has []uint32) bool { return some(has, true) }
	}
	for _, gap := range []uint32{1, 700, 10_000_000} {
		source, items := table{}, make([][]uint32, 200)
		for i := range items {
			items[i] = slices.Compact([]uint32{all, 2 + random.Uint32N(8), 2 + random.Uint32N(terms)})
			for _, term := range items[i] {
				source[term] = append(source[term], uint32(i+1)*gap)
			}
		}
		for range 100 {
			expr, matches := build(3)
			var want []uint32
			for i, has := range items {
				if Matches(expr, has) != matches(has) {
					t.Fatalf("%v is wrong about %v", expr, has)
				} else if matches(has) {
					want = append(want, uint32(i+1)*gap)
				}
			}
			count := uint64(len(want))
			if got := Evaluate(expr, source).ToArray(); !slices.Equal(got, want) || Count(expr, source) != count || Bound(expr, source) < count {
				t.Fatalf("%v matches %v, want %v", expr, got, want)
			}
		}
	}
}
