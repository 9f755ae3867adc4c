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

// view is one stripe, as the evaluator sees it.
type view struct {
	*Stripes
	namespace, stripe uint32
	// seen spares a short query all but the first lookup of each bucket.
	seen [4]struct {
		term uint32
		row  *postings
	}
}

func (s *Stripes) view(namespace, stripe uint32) *view {
	return &view{Stripes: s, namespace: namespace, stripe: stripe}
}

func (v *view) bucket(term uint32) *postings {
	for _, seen := range v.seen {
		if seen.term == term && seen.row != nil {
			return seen.row
		}
	}
	copy(v.seen[1:], v.seen[:])
	v.seen[0].term, v.seen[0].row = term, v.postings.Get(postingsKey{v.namespace, v.stripe, term % buckets})
	return v.seen[0].row
}

func (v *view) Bits(term uint32) *flat.Bits { return v.bucket(term).bits(term) }

func (v *view) Sorted(term uint32, space *[]uint32) []uint32 {
	*space = v.bucket(term).appendItems((*space)[:0], term)
	return *space
}

func (v *view) Span(uint32) (first, last uint32) {
	return v.stripe << v.stripeBits, (v.stripe+1)<<v.stripeBits - 1
}

func (v *view) Items(term uint32) *roaring.Bitmap { return v.bucket(term).items(term) }
func (v *view) Count(term uint32) uint64          { return v.bucket(term).count(term) }

func (v *view) Only(items *roaring.Bitmap, among func(term uint32) bool) *roaring.Bitmap {
	only := roaring.New()
	var card record.Card
	for ordinal := range roaring.Values(items) {
		rows.Must(card.Decode(v.pages.Get(v.pageOf(v.namespace, ordinal)).card(v.indexInPage(ordinal))))
		if !slices.ContainsFunc(card.Tags, func(tag record.Tagging) bool { return !among(tag.Term) }) {
			only.Add(ordinal)
		}
	}
	return only
}

// Items returns the items that a stripe lists under a term. They last while the lock is held.
func (s *Stripes) Items(namespace, stripe, term uint32) *roaring.Bitmap {
	return s.view(namespace, stripe).Items(term)
}

// Count returns how many items of a stripe match.
func (s *Stripes) Count(search *wire.SearchStripes, stripe uint32) uint64 {
	return match.Count(search.Expr, s.view(search.Namespace, stripe))
}

// AppendMatches appends the ordinals of a stripe's matches, newest first, after
// passing over skip of them, until there are limit.
func (s *Stripes) AppendMatches(ordinals []uint32, search *wire.SearchStripes, stripe, skip uint32, limit int) []uint32 {
	if skip == 0 {
		if found, ok := match.AppendNewest(ordinals, search.Expr, s.view(search.Namespace, stripe), search.Newest, limit); ok {
			return found
		}
	}
	matches, newest := wire.Home{Many: match.Evaluate(search.Expr, s.view(search.Namespace, stripe))}, search.Newest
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

// AppendCards appends the cards, which are immutable, of those of the items that
// match. If the ordinals came from the postings, under the same lock, they all do.
func (s *Stripes) AppendCards(cards [][]byte, search *wire.SearchStripes, ordinals []uint32, known bool) [][]byte {
	var keys [cardsAtOnce]pageKey
	var pages [cardsAtOnce]page
	var fetched [cardsAtOnce][]byte
	terms := make([]uint32, 0, 16)
	for chunk := range slices.Chunk(ordinals, cardsAtOnce) {
		for i, ordinal := range chunk {
			keys[i] = s.pageOf(search.Namespace, ordinal)
		}
		s.pages.GetAll(keys[:len(chunk)], pages[:])
		for i, ordinal := range chunk {
			fetched[i] = pages[i].card(s.indexInPage(ordinal))
		}
		var present uint32
		for i, card := range fetched[:len(chunk)] {
			// A card starts with the length of its id, which is never zero. Reading that brings the card in.
			if len(card) > 0 {
				present |= min(uint32(card[0]), 1) << i
			}
		}
		for i, card := range fetched[:len(chunk)] {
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
