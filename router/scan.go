package router

import (
	"context"
	"math"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// broadMatches is the number of possible matches from which a page is found sooner
// by walking stripes until it is full than by combining whole bitmaps first.
const broadMatches = 4096

// maxFirstWave bounds the cost of a guess, since tags often go together.
const maxFirstWave = 16

// shortTerms is the most terms that are faster checked against each card than looked up in postings.
const shortTerms = 64

// scan is one expression's scatter-gather search. Homes only choose what to ask
// about: every hit comes from a stripe that evaluated the whole expression.
type scan struct {
	*index
	expr       *wire.Expr
	homes      *homes
	stripeBits uint32
	short      bool
}

func (x *index) beginScan(ctx context.Context, expr *wire.Expr) (*scan, error) {
	s := &scan{index: x, expr: expr, stripeBits: x.cluster.Known().StripeBits}
	if x.exact {
		// Homes change one at a time, so an item that moves from a to b may be in
		// neither for a moment. Only a term that every match has can rule it out.
		expr = match.Builder{All: record.AllTerm(x.namespace)}.And(match.Required(expr)...)
	}
	terms := match.AppendTerms(make([]uint32, 0, 4), expr)
	s.short = len(terms) <= shortTerms
	var err error
	s.homes, err = x.readHomes(ctx, terms, false)
	return s, err
}

// candidates returns items among which the matches are, and whether to check them one by one.
func (s *scan) candidates(ctx context.Context) (items *wire.Home, tight bool, err error) {
	if s.expr.Op == wire.Expr_TERM {
		return s.homes.of(s.expr.Term), s.homes.complete(), nil
	}
	if !s.exact && s.homes.complete() && match.Bound(s.expr, s.homes) < broadMatches {
		return &wire.Home{Many: match.Evaluate(s.expr, s.homes)}, s.short, nil
	}
	if rarest := match.Rarest(s.expr, s.homes); rarest != nil {
		return s.homes.of(rarest.Term), false, nil
	}
	all := record.AllTerm(s.namespace)
	source, err := s.readHomes(ctx, []uint32{all}, true)
	return source.of(all), false, err
}

// count returns how many items match.
func (s *scan) count(ctx context.Context) (total uint64, err error) {
	if s.expr.Op == wire.Expr_TERM || !s.exact && s.homes.complete() {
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
	stripes, _ = s.stripesOf(candidates, math.MaxUint32, math.MaxInt)
	counts = make([]uint64, len(stripes))
	return stripes, counts, s.ask(ctx, stripes, 0,
		func(share []uint32) *wire.SearchStripes { return &wire.SearchStripes{Stripes: share, Count: true} },
		func(keys []int, reply *wire.Reply) {
			for i, count := range reply.Numbers {
				counts[keys[i]] = count
			}
		})
}

// stripesOf returns up to limit stripes that hold items, going back from an
// ordinal, and the ordinal to go on from, which is zero at the end.
func (s *scan) stripesOf(items *wire.Home, newest uint32, limit int) (stripes []uint32, next uint32) {
	for ; newest > 0 && len(stripes) < limit; newest = s.beforeStripe(stripes[len(stripes)-1]) {
		found := items.Previous(newest)
		if found == 0 {
			return stripes, 0
		}
		stripes = append(stripes, found>>s.stripeBits)
	}
	return stripes, newest
}

// beforeStripe returns the last ordinal before a stripe, or zero.
func (s *scan) beforeStripe(stripe uint32) uint32 { return max(stripe<<s.stripeBits, 1) - 1 }

// ordinalAfter returns the ordinal of the match that follows the newest skipped ones, or zero.
func (s *scan) ordinalAfter(ctx context.Context, skipped uint64) (uint32, error) {
	stripes, counts, err := s.countByStripe(ctx)
	for i := 0; i < len(counts) && err == nil; i++ {
		if skipped >= counts[i] {
			skipped -= counts[i]
			continue
		}
		cards, err := s.readCards(ctx, stripes[i:i+1], 0, func(share []uint32) *wire.SearchStripes {
			return &wire.SearchStripes{Stripes: share, Newest: math.MaxUint32, Skip: uint32(skipped), Limit: 1}
		})
		if len(cards) == 0 { // the stripe has lost matches since it was counted
			return s.beforeStripe(stripes[i]), err
		}
		return record.OrdinalOf(cards[0]), nil
	}
	return 0, err
}

// newestCards returns the cards of up to limit matches, going back from an ordinal.
// Tight candidates are checked one by one, as many as should fill the page. Otherwise
// stripes search their postings, in waves that double until the page is full.
func (s *scan) newestCards(ctx context.Context, newest uint32, limit int) (cards [][]byte, err error) {
	var candidates *wire.Home // until the homes turn out not to have the matches ready
	var tight bool
	for waveSize := 1; err == nil && newest > 0 && len(cards) < limit; waveSize *= 2 {
		var wave [][]byte
		from, wanted := newest, limit-len(cards)
		count := max(wanted, min(waveSize, limits.PageSize))
		ordinals, sifted := make([]uint32, 0, count), false
		if candidates == nil && !s.exact && s.homes.complete() {
			ordinals, sifted = match.AppendNewest(ordinals, s.expr, s.homes, from, count)
		}
		if candidates == nil && !sifted {
			if candidates, tight, err = s.candidates(ctx); err != nil {
				break
			}
			waveSize = s.stripesPerPage(candidates, wanted)
		}
		if sifted || tight {
			if !sifted {
				ordinals = candidates.AppendNewest(ordinals, from, count)
			}
			if newest = 0; len(ordinals) == count {
				newest = ordinals[count-1] - 1
			}
			wave, err = s.checkCards(ctx, ordinals, false)
		} else {
			var stripes []uint32
			stripes, newest = s.stripesOf(candidates, from, waveSize)
			wave, err = s.readCards(ctx, stripes, 0, func(share []uint32) *wire.SearchStripes {
				return &wire.SearchStripes{Stripes: share, Newest: from, Limit: uint32(wanted)}
			})
		}
		cards = mergeCards(cards, wave[:min(len(wave), wanted)])
	}
	return cards, err
}

// stripesPerPage guesses how many stripes hold so many matches, as if the required terms were independent.
func (s *scan) stripesPerPage(candidates *wire.Home, wanted int) int {
	perStripe := float64(uint64(1) << s.stripeBits)
	for _, part := range match.Required(s.expr) {
		perStripe *= min(1, float64(s.homes.Count(part.Term))/float64(max(1, candidates.Newest)))
	}
	return int(min(float64(wanted)/perStripe+1, maxFirstWave))
}

// checkCards returns the cards of those of the items that match. Both are newest first.
func (s *scan) checkCards(ctx context.Context, ordinals []uint32, withTags bool) ([][]byte, error) {
	return s.readCards(ctx, ordinals, s.stripeBits, func(share []uint32) *wire.SearchStripes {
		return &wire.SearchStripes{Ordinals: share, WithTags: withTags}
	})
}

// readCards is ask for searches that return cards, which it gathers newest first.
func (s *scan) readCards(ctx context.Context, targets []uint32, shift uint32, search func([]uint32) *wire.SearchStripes) (cards [][]byte, err error) {
	var mu sync.Mutex
	err = s.ask(ctx, targets, shift, search, func(_ []int, reply *wire.Reply) {
		mu.Lock()
		defer mu.Unlock()
		cards = mergeCards(cards, reply.Rows)
	})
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

// ask sends each group a search for its share of the targets. A target, shifted, is a stripe.
func (s *scan) ask(ctx context.Context, targets []uint32, shift uint32,
	newSearch func(share []uint32) *wire.SearchStripes, answered func(keys []int, reply *wire.Reply),
) error {
	slotOf := func(i int) place.Slot { return place.Stripe(s.namespace, targets[i]>>shift) }
	return s.cluster.Scatter(ctx, cluster.Reading, len(targets), slotOf, func(group uint32, keys []int) error {
		search := newSearch(pick(targets, keys))
		search.Namespace, search.Expr = s.namespace, s.expr
		reply, err := s.cluster.Call(ctx, &wire.Request{
			Group: group, MinIndex: s.watermark.MinIndex(group), Op: &wire.Request_SearchStripes{SearchStripes: search},
		})
		if err == nil {
			answered(keys, reply)
		}
		return err
	})
}
