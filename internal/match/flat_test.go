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

// bitmaps has nothing but bitmaps, whose evaluation is checked against cards elsewhere.
type bitmaps []*roaring.Bitmap

func (b bitmaps) Items(term uint32) *roaring.Bitmap { return b[term] }
func (b bitmaps) Count(term uint32) uint64          { return b[term].GetCardinality() }

// mirrored adds the flat forms, with bits for odd terms.
type mirrored struct {
	bitmaps
	bits []*flat.Bits
}

func (m mirrored) Bits(term uint32) *flat.Bits              { return m.bits[term] }
func (m mirrored) Sorted(term uint32, _ *[]uint32) []uint32 { return m.bitmaps[term].ToArray() }
func (m mirrored) Listed() bool                             { return true }

func (m mirrored) Span(term uint32) (first, last uint32) {
	return m.bitmaps[term].Minimum(), m.bitmaps[term].Maximum()
}

func TestFlatLoopsAgreeWithBitmaps(t *testing.T) {
	const all, terms, ordinals = 1, 14, 6 << 16
	random, b := rand.New(rand.NewPCG(2, 2)), Builder{All: all}
	var build func(depth int) *wire.Expr
	build = func(depth int) *wire.Expr {
		switch kind := random.IntN(5); {
		case depth == 0 || kind == 0:
			return Term(2 + random.Uint32N(terms-2))
		case kind == 1:
			return b.Or(build(depth-1), build(depth-1))
		case kind == 2:
			return b.And(build(depth-1), b.Not(build(depth-1)))
		default:
			return b.And(build(depth-1), build(depth-1))
		}
	}
	for _, base := range []uint32{1, math.MaxUint32 - ordinals + 1} {
		source := mirrored{make(bitmaps, terms), make([]*flat.Bits, terms)}
		for term := range uint32(terms) {
			items, skipped := roaring.BitmapOf(base+ordinals-1-term%3*70_000), random.Uint32N(2)*random.Uint32N(ordinals/2)
			for range 40_000 >> (term / 2 * 3 / 2) {
				items.Add(base + skipped + random.Uint32N(ordinals-skipped)&^uint32(random.IntN(2)*15))
			}
			if source.bitmaps[term] = items; term%2 == 1 {
				source.bits[term] = flat.NewMirror(items.ToArray()).Freeze()
			}
		}
		for range 600 {
			expr := build(1 + random.IntN(3))
			want := Evaluate(expr, source.bitmaps).ToArray()
			if got := Count(expr, source); got != uint64(len(want)) {
				t.Fatalf("%v counts %d, want %d", expr, got, len(want))
			}
			newest, limit := base+random.Uint32N(ordinals), 1+random.IntN(3000)
			want = slices.DeleteFunc(want, func(ordinal uint32) bool { return ordinal > newest })
			slices.Reverse(want)
			if got, ok := AppendNewest(nil, expr, source, newest, limit); ok && !slices.Equal(got, want[:min(limit, len(want))]) {
				t.Fatalf("the newest of %v are %v, want %v", expr, got, want)
			}
		}
	}
}
