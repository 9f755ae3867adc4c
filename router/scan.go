package router

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// broadMatches is the number of possible matches from which a page is found sooner
// by walking stripes until it is full than by combining whole bitmaps first.
const broadMatches = 4096

// scan is one expression's scatter-gather search. Homes only choose which stripes
// to ask: every hit comes from a stripe that evaluated the whole expression.
type scan struct {
	*index
	expr       *wire.Expr
	homes      *homes
	stripeBits uint32
}

func (x *index) beginScan(ctx context.Context, expr *wire.Expr) (*scan, error) {
	s := &scan{index: x, expr: expr, stripeBits: x.cluster.Known().StripeBits}
	if x.exact {
		// Homes change one at a time, so an item that moves from a to b may be in
		// neither for a moment. Only a term that every match has can rule it out.
		expr = match.Builder{All: record.AllTerm(x.namespace)}.And(match.Required(expr)...)
	}
	var err error
	s.homes, err = x.readHomes(ctx, match.AppendTerms(make([]uint32, 0, 4), expr), false)
	return s, err
}

// candidates returns ordinals among which the matches are, and whether to expect few others.
func (s *scan) candidates(ctx context.Context) (ordinals *roaring.Bitmap, tight bool, err error) {
	if !s.exact && (s.expr.Op == wire.Expr_TERM || match.Bound(s.expr, s.homes) < broadMatches) {
		return match.Evaluate(s.expr, s.homes), true, nil
	}
	if required := match.Required(s.expr); len(required) > 0 {
		rarest := slices.MinFunc(required, func(a, b *wire.Expr) int {
			return cmp.Compare(s.homes.Count(a.Term), s.homes.Count(b.Term))
		})
		if slices.Contains(s.homes.terms, rarest.Term) {
			return s.homes.Items(rarest.Term), s.expr.Op == wire.Expr_TERM, nil
		}
	}
	all, source := record.AllTerm(s.namespace), s.homes
	if !slices.Contains(source.terms, all) {
		if source, err = s.readHomes(ctx, []uint32{all}, false); err != nil {
			return nil, false, err
		}
	}
	return source.Items(all), false, nil
}

// count returns how many items match.
func (s *scan) count(ctx context.Context) (total uint64, err error) {
	if !s.exact {
		return match.Count(s.expr, s.homes), nil
	}
	_, counts, err := s.countByStripe(ctx)
	for _, count := range counts {
		total += count
	}
	return total, err
}

// countByStripe returns the stripes that may hold matches, newest first, and how many each does.
func (s *scan) countByStripe(ctx context.Context) (stripes []uint32, counts []uint64, err error) {
	candidates, _, err := s.candidates(ctx)
	if err != nil {
		return nil, nil, err
	}
	for next := candidates.PreviousValue(math.MaxUint32); next >= 0; next = s.beforeStripe(candidates, uint32(next)) {
		stripes = append(stripes, uint32(next)>>s.stripeBits)
	}
	counts = make([]uint64, len(stripes))
	return stripes, counts, s.askStripes(ctx, stripes,
		func() *wire.SearchStripes { return &wire.SearchStripes{Count: true} },
		func(keys []int, reply *wire.Reply) {
			for i, count := range reply.Numbers {
				counts[keys[i]] = count
			}
		})
}

// beforeStripe returns the newest candidate in a stripe older than that of ordinal, or -1.
func (s *scan) beforeStripe(candidates *roaring.Bitmap, ordinal uint32) int64 {
	first := ordinal >> s.stripeBits << s.stripeBits
	if first == 0 {
		return -1
	}
	return candidates.PreviousValue(first - 1)
}

// ordinalAfter returns the ordinal of the match that follows the newest skipped ones, or zero.
func (s *scan) ordinalAfter(ctx context.Context, skipped uint64) (uint32, error) {
	stripes, counts, err := s.countByStripe(ctx)
	for i := 0; i < len(counts) && err == nil; i++ {
		if skipped >= counts[i] {
			skipped -= counts[i]
			continue
		}
		cards, err := s.readCards(ctx, stripes[i:i+1], func() *wire.SearchStripes {
			return &wire.SearchStripes{Newest: math.MaxUint32, Skip: uint32(skipped), Limit: 1}
		})
		if len(cards) == 0 { // the stripe has lost matches since it was counted
			return max(stripes[i]<<s.stripeBits, 1) - 1, err
		}
		return record.OrdinalOf(cards[0]), nil
	}
	return 0, err
}

// newestCards returns the cards of up to limit matches, going back from an ordinal.
// It asks stripes in waves: as many as should fill the page, and twice as many if they do not.
func (s *scan) newestCards(ctx context.Context, newest, limit uint32) (cards [][]byte, err error) {
	candidates, tight, err := s.candidates(ctx)
	if err != nil {
		return nil, err
	}
	next := candidates.PreviousValue(newest)
	for atLeast := 1; next >= 0 && len(cards) < int(limit); atLeast *= 2 {
		wanted := limit - uint32(len(cards))
		stripes := make([]uint32, 0, 8)
		for expected := uint64(0); next >= 0 && (len(stripes) < atLeast || tight && expected < uint64(wanted)); {
			stripe := uint32(next) >> s.stripeBits
			stripes = append(stripes, stripe)
			if tight {
				expected += candidates.CardinalityInRange(uint64(stripe)<<s.stripeBits, uint64(next)+1)
			}
			next = s.beforeStripe(candidates, uint32(next))
		}
		wave, err := s.readCards(ctx, stripes, func() *wire.SearchStripes {
			return &wire.SearchStripes{Newest: newest, Limit: wanted}
		})
		if err != nil {
			return nil, err
		}
		if wave = wave[:min(len(wave), int(wanted))]; cards == nil {
			cards = wave
		} else {
			cards = append(cards, wave...)
		}
	}
	return cards, nil
}

// readCards gathers the cards that the stripes' groups return, newest first.
func (s *scan) readCards(ctx context.Context, stripes []uint32, search func() *wire.SearchStripes) (cards [][]byte, err error) {
	replies := make([][][]byte, len(stripes)) // by the first stripe of each group
	err = s.askStripes(ctx, stripes, search, func(keys []int, reply *wire.Reply) { replies[keys[0]] = reply.Rows })
	for _, reply := range replies {
		cards = mergeCards(cards, reply)
	}
	return cards, err
}

func mergeCards(a, b [][]byte) [][]byte {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	merged := make([][]byte, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if record.OrdinalOf(a[0]) < record.OrdinalOf(b[0]) {
			a, b = b, a
		}
		merged, a = append(merged, a[0]), a[1:]
	}
	return append(append(merged, a...), b...)
}

// askStripes sends each group that owns some of the stripes a new search, completed with its share.
func (s *scan) askStripes(ctx context.Context, stripes []uint32, newSearch func() *wire.SearchStripes, answered func(keys []int, reply *wire.Reply)) error {
	slotOf := func(i int) place.Slot { return place.Stripe(s.namespace, stripes[i]) }
	return s.cluster.Scatter(ctx, cluster.Reading, len(stripes), slotOf, func(group uint32, keys []int) error {
		search := newSearch()
		search.Namespace, search.Expr, search.Stripes = s.namespace, s.expr, pick(stripes, keys)
		reply, err := s.cluster.Call(ctx, &wire.Request{
			Group: group, MinIndex: s.watermark.MinIndex(group), Op: &wire.Request_SearchStripes{SearchStripes: search},
		})
		if err == nil {
			answered(keys, reply)
		}
		return err
	})
}
