package router

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/flat"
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

func (h *homes) Bits(term uint32) *flat.Bits              { return h.of(term).Bits }
func (h *homes) Sorted(term uint32, _ *[]uint32) []uint32 { return h.of(term).Sorted() }
func (h *homes) Span(term uint32) (first, last uint32)    { return 1, h.of(term).Newest }

// complete reports whether every home sent its items.
func (h *homes) complete() bool {
	return !slices.ContainsFunc(h.homes, func(home wire.Home) bool { return home.Omitted })
}

// readHomes scatters to the homes of terms, which it sorts.
func (x *index) readHomes(ctx context.Context, terms []uint32, countsOnly bool) (*homes, error) {
	slices.Sort(terms)
	terms = slices.Compact(terms)
	h := &homes{terms: terms, homes: make([]wire.Home, len(terms))}
	slotOf := func(i int) place.Slot { return place.Home(terms[i]) }
	return h, x.cluster.Scatter(ctx, cluster.Reading, len(terms), slotOf, func(group uint32, keys []int) error {
		read, err := x.cluster.ReadHomes(ctx, &wire.Request{
			Group: group, MinIndex: x.watermark.MinIndex(group),
			Op: &wire.Request_ReadHomes{ReadHomes: &wire.ReadHomes{Terms: pick(terms, keys), CountsOnly: countsOnly}},
		})
		for i, home := range read {
			h.homes[keys[i]] = home
		}
		return err
	})
}
