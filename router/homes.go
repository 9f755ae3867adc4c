package router

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// homes is what some terms' homes said, as the evaluator's source.
type homes struct {
	terms []uint32 // sorted
	homes []wire.Home
}

func (h *homes) of(term uint32) *wire.Home {
	i, _ := slices.BinarySearch(h.terms, term)
	return &h.homes[i]
}

func (h *homes) Items(term uint32) *roaring.Bitmap { return h.of(term).Items() }
func (h *homes) Count(term uint32) uint64          { return h.of(term).Count }

func (h *homes) Listed() bool                             { return true }
func (h *homes) Bits(term uint32) *flat.Bits              { return h.of(term).Bits }
func (h *homes) Sorted(term uint32, _ *[]uint32) []uint32 { return h.of(term).Sorted() }
func (h *homes) Span(term uint32) (first, last uint32)    { return 1, h.of(term).Newest }

// complete reports whether every home sent its items.
func (h *homes) complete() bool {
	for i := range h.homes {
		if h.homes[i].Omitted {
			return false
		}
	}
	return true
}

// partition tells the expressions whose homes all sent their items from the others.
func (h *homes) partition(parts []*wire.Expr) (complete, others []*wire.Expr) {
	for _, part := range parts {
		if slices.ContainsFunc(match.AppendTerms(make([]uint32, 0, match.FlatTerms), part), func(term uint32) bool { return h.of(term).Omitted }) {
			others = append(others, part)
		} else {
			complete = append(complete, part)
		}
	}
	return complete, others
}

// readHomes scatters to the homes of terms, which it sorts.
func (x *index) readHomes(ctx context.Context, terms []uint32, countsOnly bool) (*homes, error) {
	h := &homes{terms: terms}
	return h, h.read(ctx, x, countsOnly)
}

// read fills in the homes of h.terms.
func (h *homes) read(ctx context.Context, x *index, countsOnly bool) error {
	slices.Sort(h.terms)
	h.terms = slices.Compact(h.terms)
	h.homes = append(h.homes[:0], make([]wire.Home, len(h.terms))...)
	slotOf := func(i int) place.Slot { return place.Home(h.terms[i]) }
	return x.cluster.Scatter(ctx, cluster.Reading, len(h.terms), slotOf, func(group uint32, keys []int) error {
		r := newReading(group, x.watermark.MinIndex(group))
		defer r.release()
		r.homes.Terms, r.homes.CountsOnly = appendPicked(r.homes.Terms, h.terms, keys), countsOnly
		err := r.readHomes(ctx, x.cluster)
		for i, home := range r.Homes {
			h.homes[keys[i]] = home
		}
		return err
	})
}
