package stripe

import (
	"math"
	"slices"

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
	report := func(kind wire.Fault_Kind, p pair) {
		answer.AddFault(&wire.Fault{Kind: kind, Term: p.term(), Item: &wire.Summary{Namespace: at.namespace(), Ordinal: p.ordinal()}})
	}
	unlisted := s.pairsOfCards(answer, at)
	var listed []pair
	for key, stored := range answer.View.Rows(postingsStart(answer, at), rows.AppendKey(nil, answer.Slot, rows.Postings+1)) {
		if s.stripeOfRow(key) != at {
			break
		}
		var err error
		if listed, err = decodePairs(listed, stored); err != nil {
			continue
		}
		// No search looks for a term outside its bucket.
		bucket := rows.KeyNumber(key, 2)
		wanted, missing := unlisted[bucket], unlisted[bucket][:0]
		for _, p := range listed {
			for ; len(wanted) > 0 && wanted[0] < p; wanted = wanted[1:] {
				missing = append(missing, wanted[0])
			}
			if len(wanted) > 0 && wanted[0] == p {
				wanted = wanted[1:]
			} else {
				report(wire.Fault_POSTING_EXTRA, p)
			}
		}
		unlisted[bucket] = append(missing, wanted...)
	}
	for bucket := range uint32(buckets) {
		for _, p := range unlisted[bucket] {
			report(wire.Fault_POSTING_MISSING, p)
		}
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

// pairsOfCards returns what a stripe's postings should list in each bucket, sorted.
func (s *Stripes) pairsOfCards(answer *survey.Page, at stripeID) map[uint32][]pair {
	pairs := map[uint32][]pair{}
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
				pairs[term%buckets] = append(pairs[term%buckets], pairOf(term, s.ordinalAt(key, i)))
			}
		}
	}
	for bucket, list := range pairs {
		slices.Sort(list)
		pairs[bucket] = slices.Compact(list)
	}
	return pairs
}
