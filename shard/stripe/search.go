package stripe

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// Items returns the items that a stripe lists under a term. They last while the lock is held.
func (s *Stripes) Items(namespace, stripe, term uint32) *roaring.Bitmap {
	return s.postings.Get(postingsKey{namespace, stripe, term % buckets}).items(term)
}

// stripesAtOnce bounds how long a search that finds no row in memory holds up writes.
const stripesAtOnce = 32

// Batch returns the first of a search's stripes, with as many more as Search should take under one lock.
func (s *Stripes) Batch(search *wire.SearchStripes, stripes []uint32) []uint32 {
	listed := len(search.Ordinals) > 0
	asOneSet := (listed || search.Count && !search.ByStripe) && s.stripeBits == flat.BlockBits && match.Short(search.Expr)
	if onlyCards := listed && search.Sieve == nil; onlyCards || asOneSet {
		return stripes[:min(len(stripes), stripesAtOnce)]
	}
	return stripes[:1]
}

// Search adds a count to found, or else matching cards, newest first, until it has the search's limit.
func (s *Stripes) Search(search *wire.SearchStripes, batch []uint32, found *wire.Found) {
	v := s.view(search.Namespace, batch, search.Dense, search.Listed)
	defer v.release()
	switch {
	case search.Count:
		found.Numbers = append(found.Numbers, match.Count(search.Expr, v))
	case len(search.Ordinals) == 0:
		found.Ordinals = v.appendNewest(found.Ordinals[:0], search, int(search.Limit)-len(found.Rows))
		slices.Reverse(found.Ordinals)
		found.Rows = s.appendCards(found.Rows, search, found.Ordinals, true)
	default:
		first, last := v.Span(0)
		candidates := flat.Between(search.Ordinals, first, last)
		if search.Sieve != nil {
			found.Ordinals = append(found.Ordinals[:0], candidates...)
			candidates = match.Sift(found.Ordinals, search.Sieve, v)
		}
		found.Rows = s.appendCards(found.Rows, search, candidates, false)
	}
}

// appendNewest appends the ordinals of a stripe's matches, newest first, until there are limit.
func (v *view) appendNewest(ordinals []uint32, search *wire.SearchStripes, limit int) []uint32 {
	skip := search.Skip
	if v.stripes[0] != search.Stripes[0] {
		skip = 0
	}
	if skip == 0 {
		if found, ok := match.AppendNewest(ordinals, search.Expr, v, search.Newest, limit); ok {
			return found
		}
	}
	matches, newest := wire.Home{Many: match.Evaluate(search.Expr, v)}, search.Newest
	if skip > 0 {
		rank := matches.Many.Rank(newest)
		if rank <= uint64(skip) {
			return ordinals
		}
		newest, _ = matches.Many.Select(uint32(rank) - 1 - skip)
	}
	return matches.AppendNewest(ordinals, newest, limit)
}

// cardsAtOnce is how many cards are fetched together. Each is behind several cache
// misses, which the processor overlaps only if every step is a tight loop over many.
const cardsAtOnce = 32

// appendCards appends the cards, which are immutable, of those of some ascending items that match: newest first,
// until there are the search's limit. If the items came from the postings, under the same lock, they all match.
func (s *Stripes) appendCards(cards [][]byte, search *wire.SearchStripes, ordinals []uint32, known bool) [][]byte {
	var keys [cardsAtOnce]pageKey
	var pages [cardsAtOnce]page
	var fetched [cardsAtOnce][]byte
	terms := make([]uint32, 0, 16)
	for len(ordinals) > 0 && len(cards) < int(search.Limit) {
		chunk := ordinals[len(ordinals)-min(len(ordinals), cardsAtOnce, int(search.Limit)-len(cards)):]
		ordinals = ordinals[:len(ordinals)-len(chunk)]
		for i, ordinal := range chunk {
			keys[i] = s.pageOf(search.Namespace, ordinal)
		}
		s.pages.GetAll(keys[:len(chunk)], pages[:])
		for i, ordinal := range chunk {
			fetched[i] = pages[i].card(s.indexInPage(ordinal))
		}
		var present uint32
		for i, card := range fetched[:len(chunk)] {
			// A card starts with the length of its id, which is never zero. Reading its ends brings it in.
			if len(card) > 0 {
				present |= min(uint32(card[0]|card[len(card)-1]), 1) << i
			}
		}
		for i, card := range slices.Backward(fetched[:len(chunk)]) {
			if present>>i&1 == 0 {
				continue
			}
			var headBytes int
			var err error
			terms, headBytes, err = record.AppendCardTerms(terms[:0], card, search.Namespace)
			if rows.Must(err); !known && !match.Matches(search.Expr, terms) {
				continue
			}
			if !search.WithTags {
				card = card[:headBytes]
			}
			cards = append(cards, card)
		}
	}
	return cards
}
