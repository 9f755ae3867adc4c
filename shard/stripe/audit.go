package stripe

import (
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/survey"
)

// Audit compares the postings of one stripe, the first at or after the cursor, with its
// cards. Both are in one view, so they must agree exactly. Rows that cannot be decoded
// count as empty: the surveys of cards and postings name them.
func (s *Stripes) Audit(answer *survey.Page) {
	at, found := s.firstStripe(answer, stripeIDOf(rows.KeyNumber(answer.From.GetRow(), 0), rows.KeyNumber(answer.From.GetRow(), 1)))
	if !found {
		return
	}
	report := func(kind wire.Fault_Kind, term uint32, ordinals *roaring.Bitmap) {
		for ordinal := range roaring.Values(ordinals) {
			answer.AddFault(&wire.Fault{Kind: kind, Term: term, Item: &wire.Summary{Namespace: at.namespace(), Ordinal: ordinal}})
		}
	}
	unlisted := s.termsOfCards(answer, at)
	for key, stored := range answer.View.Rows(postingsStart(answer, at), rows.AppendKey(nil, answer.Slot, rows.Postings+1)) {
		if s.stripeOfRow(key) != at {
			break
		}
		p, err := decodePostings(stored)
		if err != nil {
			continue
		}
		for _, term := range p.terms() {
			listed := p.items(term)
			// No search looks for a term outside its bucket.
			if wanted := unlisted[term]; wanted != nil && term%buckets == rows.KeyNumber(key, 2) {
				listed, unlisted[term] = roaring.AndNot(listed, wanted), roaring.AndNot(wanted, listed)
			}
			report(wire.Fault_POSTING_EXTRA, term, listed)
		}
	}
	for _, term := range slices.Sorted(maps.Keys(unlisted)) {
		report(wire.Fault_POSTING_MISSING, term, unlisted[term])
	}
	if at < math.MaxUint64 {
		answer.Next = &wire.Survey_Cursor{Row: postingsStart(answer, at+1)}
	}
}

// stripeID is a namespace in the high half and a stripe's number in the low half. It sorts as keys do.
type stripeID uint64

func stripeIDOf(namespace, number uint32) stripeID { return stripeID(namespace)<<32 | stripeID(number) }
func (id stripeID) namespace() uint32              { return uint32(id >> 32) }
func (id stripeID) number() uint32                 { return uint32(id) }

func postingsStart(answer *survey.Page, stripe stripeID) []byte {
	return rows.AppendKey(nil, answer.Slot, rows.Postings, stripe.namespace(), stripe.number())
}

func (s *Stripes) pagesStart(answer *survey.Page, stripe stripeID) []byte {
	page := min(uint64(stripe.number())<<(s.stripeBits-s.pageBits), math.MaxUint32)
	return rows.AppendKey(nil, answer.Slot, rows.CardPage, stripe.namespace(), uint32(page))
}

func (s *Stripes) stripeOfRow(key []byte) stripeID { return stripeIDOf(OfRow(key, s.stripeBits)) }

// OfRow returns the stripe of a row of cards or postings, given its key.
func OfRow(key []byte, stripeBits uint32) (namespace, stripe uint32) {
	stripe = rows.KeyNumber(key, 1)
	if rows.Kind(key[1]) == rows.CardPage {
		stripe >>= stripeBits - min(stripeBits, maxPageBits)
	}
	return rows.KeyNumber(key, 0), stripe
}

// firstStripe returns the first stripe, from the given one, that has cards or postings.
func (s *Stripes) firstStripe(answer *survey.Page, from stripeID) (first stripeID, found bool) {
	for _, start := range [...][]byte{s.pagesStart(answer, from), postingsStart(answer, from)} {
		for key := range answer.View.Rows(start, rows.AppendKey(nil, answer.Slot, rows.Kind(start[1])+1)) {
			if stripe := s.stripeOfRow(key); stripe >= from {
				if !found || stripe < first {
					first, found = stripe, true
				}
				break
			}
		}
	}
	return first, found
}

// termsOfCards returns the ordinals that a stripe's postings should list under each term.
func (s *Stripes) termsOfCards(answer *survey.Page, at stripeID) map[uint32]*roaring.Bitmap {
	items := map[uint32]*roaring.Bitmap{}
	var item record.Card
	var terms []uint32
	for key, stored := range answer.View.Rows(s.pagesStart(answer, at), rows.AppendKey(nil, answer.Slot, rows.CardPage+1)) {
		if s.stripeOfRow(key) != at {
			break
		}
		cards, _ := decodePage(stored)
		for i, card := range cards.cards() {
			if item.Decode(card) != nil {
				continue
			}
			terms = item.AppendTerms(terms[:0], at.namespace())
			for _, term := range terms {
				if items[term] == nil {
					items[term] = roaring.New()
				}
				items[term].Add(s.ordinalAt(key, i))
			}
		}
	}
	return items
}
