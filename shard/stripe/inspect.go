package stripe

import (
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/survey"
)

// SurveyCards fills a page with summaries of cards. Each has the ordinal of its
// place, whatever the card itself says.
func (s *Stripes) SurveyCards(answer *survey.Page) {
	for key, stored := range answer.Rows(rows.CardPage) {
		cards, err := decodePage(stored)
		if err != nil {
			answer.AddUnreadable(key)
		}
		for i, card := range cards.cards() {
			if len(card) > 0 {
				summary := survey.Summarize(rows.KeyNumber(key, 0), card)
				summary.Ordinal = s.ordinalAt(key, i)
				answer.AddSummary(key, summary)
			}
		}
	}
}

// ordinalAt returns the ordinal of card i in the page with the given key.
func (s *Stripes) ordinalAt(key []byte, i int) uint32 {
	return rows.KeyNumber(key, 1)<<s.pageBits + uint32(i)
}

// SurveyPostings fills a page with the listings of postings.
func SurveyPostings(answer *survey.Page) {
	var pairs []pair
	for key, stored := range answer.Rows(rows.Postings) {
		var err error
		if pairs, err = decodePairs(pairs, stored); err != nil {
			answer.AddUnreadable(key)
			continue
		}
		ordinals, start := make([]uint32, len(pairs)), 0
		for i, pair := range pairs {
			if ordinals[i] = pair.ordinal(); i+1 < len(pairs) && pairs[i+1].term() == pair.term() {
				continue
			}
			if !answer.AddListings(key, rows.KeyNumber(key, 0), pair.term(), ordinals[start:i+1]) {
				return
			}
			start = i + 1
		}
	}
}

// Find summarizes the card at the namespace and ordinal of wanted.
func (s *Stripes) Find(wanted *wire.Summary) *wire.Summary {
	cards := s.pages.Glance(s.pageOf(wanted.Namespace, wanted.Ordinal))
	return survey.Summarize(wanted.Namespace, cards.card(s.indexInPage(wanted.Ordinal)))
}

// Probe returns those of a listing's ordinals that their stripe's postings do not list.
func (s *Stripes) Probe(listing *wire.Listing) *wire.Listing {
	p := s.postings.Glance(postingsKey{listing.Namespace, listing.Stripe(s.stripeBits), listing.Term % buckets})
	return survey.Unlisted(listing, func(ordinal uint32) bool { return p.lists(listing.Term, ordinal) })
}
