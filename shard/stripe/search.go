package stripe

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// view is one stripe, as the evaluator sees it.
type view struct {
	*Stripes
	namespace, stripe uint32
}

func (v *view) bucket(term uint32) *postings {
	return v.postings.Get(postingsKey{v.namespace, v.stripe, term % buckets})
}

func (v *view) Items(term uint32) *roaring.Bitmap { return v.bucket(term).items(term) }
func (v *view) Count(term uint32) uint64          { return v.bucket(term).count(term) }

// Count returns how many items of a stripe match.
func (s *Stripes) Count(search *wire.SearchStripes, stripe uint32) uint64 {
	return match.Count(search.Expr, &view{s, search.Namespace, stripe})
}

// AppendCards appends the cards of a stripe's matches, newest first, after passing
// over skip of them, until there are as many as the search's limit. Cards are immutable.
func (s *Stripes) AppendCards(cards [][]byte, search *wire.SearchStripes, stripe, skip uint32) [][]byte {
	matches := match.Evaluate(search.Expr, &view{s, search.Namespace, stripe})
	if matches.IsEmpty() {
		return cards
	}
	var current page
	var currentKey pageKey
	// Ranks count from 1. Selecting by rank starts anywhere at the same cost, which the reverse iterator cannot.
	rank := int64(matches.Rank(search.Newest)) - int64(skip)
	if rank <= 0 {
		return cards
	}
	first, _ := matches.Select(uint32(rank - 1))
	for next := int64(first); next >= int64(max(search.Oldest, 1)) && len(cards) < int(search.Limit); {
		ordinal := uint32(next)
		if key := s.pageOf(search.Namespace, ordinal); current == nil || key != currentKey {
			current, currentKey = *s.pages.Get(key), key
		}
		card := current.card(s.indexInPage(ordinal))
		if !search.WithTags {
			card = record.WithoutTags(card)
		}
		cards = append(cards, card)
		next = matches.PreviousValue(ordinal - 1)
	}
	return cards
}
