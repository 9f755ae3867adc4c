// Package stripe is the state machine of stripes. A stripe is a run of consecutive
// ordinals: it holds each item's card, and each term's postings over those items.
//
// The postings are exactly those of the cards, at every log index, so a query
// evaluated here sees each item at one version. A deleted item keeps its card, which
// has no terms: a card that is the same at two moments did not change in between.
package stripe

import (
	"cmp"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/tag"
)

type pageKey struct{ namespace, page uint32 }

type postingsKey struct{ namespace, stripe, bucket uint32 }

// Stripes holds the stripes of a group's slots.
type Stripes struct {
	pages                *rows.Table[pageKey, page]
	postings             *rows.Table[postingsKey, postings]
	changes              *mark.Outbox
	stripeBits, pageBits uint32

	// What counting has worked out from the cards, by stripe and by namespace.
	columns *rows.Derived[stripeID, column]
	totals  *rows.Derived[uint32, totals]

	// Scratch space for Store, which runs alone.
	oldCard, newCard   record.Card
	oldTerms, newTerms []uint32
	noted, sorted      []tag.Change
	runs               []run
	payload            []byte
}

// Columns may take a third of a group's memory, and totals an eighth.
const columnParts, totalsParts = 3, 8

// New adds the stripe tables to a store.
func New(store *rows.Store, changes *mark.Outbox, stripeBits uint32) *Stripes {
	pageBits := min(stripeBits, maxPageBits)
	return &Stripes{
		changes: changes, stripeBits: stripeBits, pageBits: pageBits,
		columns: rows.NewDerived[stripeID, column](store, columnParts),
		totals:  rows.NewDerived[uint32, totals](store, totalsParts),
		pages: rows.NewTable(store, rows.Format[pageKey, page]{
			AppendKey: func(dst []byte, k pageKey) []byte {
				slot := place.Stripe(k.namespace, k.page>>(stripeBits-pageBits))
				return rows.AppendKey(dst, slot, rows.CardPage, k.namespace, k.page)
			},
			ParseKey: func(key []byte) pageKey { return pageKey{rows.KeyNumber(key, 0), rows.KeyNumber(key, 1)} },
			Append:   func(dst []byte, p *page) []byte { return append(dst, *p...) },
			Decode:   decodePage,
			Bytes:    func(p *page) int { return cap(*p) },
		}),
		postings: rows.NewTable(store, rows.Format[postingsKey, postings]{
			AppendKey: func(dst []byte, k postingsKey) []byte {
				return rows.AppendKey(dst, place.Stripe(k.namespace, k.stripe), rows.Postings, k.namespace, k.stripe, k.bucket)
			},
			ParseKey: func(key []byte) postingsKey {
				return postingsKey{rows.KeyNumber(key, 0), rows.KeyNumber(key, 1), rows.KeyNumber(key, 2)}
			},
			Append: appendPostings,
			Decode: decodePostings,
			Bytes:  (*postings).bytes,
		}),
	}
}

// arrival is a card on its way into its page.
type arrival struct {
	namespace, ordinal uint32
	order              int
	card               []byte
}

// Store takes in the cards that marks carry. Each replaces the item's old card,
// and the difference between the two updates the postings and goes to the homes.
func (s *Stripes) Store(marks []mark.Mark) {
	arrivals := make([]arrival, len(marks))
	for i, m := range marks {
		in := codec.NewReader(m.Payload)
		namespace := uint32(in.Uvarint())
		arrivals[i] = arrival{namespace, record.OrdinalOf(in.Rest()), i, in.Rest()}
	}
	// Sorted, a bulk load packs each page once and appends to its postings.
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return cmp.Or(cmp.Compare(pairOf(a.namespace, a.ordinal), pairOf(b.namespace, b.ordinal)), a.order-b.order)
	})
	keys := make([]pageKey, len(arrivals))
	for i, a := range arrivals {
		keys[i] = s.pageOf(a.namespace, a.ordinal)
	}
	s.pages.Warm(slices.Compact(keys), func(p *page) uint64 { return rows.Reach(*p) })
	for len(arrivals) > 0 {
		id, count := s.stripeOf(arrivals[0]), 1
		for count < len(arrivals) && s.stripeOf(arrivals[count]) == id {
			count++
		}
		s.storeInStripe(id, arrivals[:count])
		arrivals, s.runs = arrivals[count:], append(s.runs, run{id, len(s.noted)})
	}
	s.post()
}

// storeInStripe also brings the stripe's column and its namespace's totals up to date, if they are held.
func (s *Stripes) storeInStripe(id stripeID, arrivals []arrival) {
	column, totals := s.columns.Peek(id), s.totals.Peek(id.namespace())
	for len(arrivals) > 0 {
		key := s.pageOf(arrivals[0].namespace, arrivals[0].ordinal)
		s.pages.Update(key, func(p *page) {
			cards := p.cards()
			for ; len(arrivals) > 0 && s.pageOf(arrivals[0].namespace, arrivals[0].ordinal) == key; arrivals = arrivals[1:] {
				if !s.replace(&cards[s.indexInPage(arrivals[0].ordinal)], arrivals[0]) {
					continue
				}
				if column != nil {
					column.set(s.indexInStripe(arrivals[0].ordinal), &s.newCard.Record)
				}
				if totals != nil {
					totals.replace(id.number(), s.oldCard.Tags, s.newCard.Tags)
				}
			}
			*p = packPage(&cards)
		})
	}
	if column != nil {
		s.columns.Resize(id, column.bytes())
	}
	if totals != nil {
		s.totals.Resize(id.namespace(), totals.bytes())
	}
}

func (s *Stripes) stripeOf(a arrival) stripeID {
	return stripeIDOf(a.namespace, a.ordinal>>s.stripeBits)
}

func (s *Stripes) indexInStripe(ordinal uint32) uint32 { return ordinal & (1<<s.stripeBits - 1) }

func (s *Stripes) pageOf(namespace, ordinal uint32) pageKey {
	return pageKey{namespace, ordinal >> s.pageBits}
}

func (s *Stripes) indexInPage(ordinal uint32) uint32 { return ordinal & (1<<s.pageBits - 1) }

// replace reports whether it took the card in. If so, it leaves the old and the new one decoded.
func (s *Stripes) replace(card *[]byte, next arrival) bool {
	rows.Must(s.oldCard.Decode(*card))
	s.oldTerms = s.oldCard.AppendTerms(s.oldTerms[:0], next.namespace)
	if s.newCard.Decode(next.card) != nil {
		return false // no item slot makes such a card, and every replica skips it alike
	}
	s.newTerms = s.newCard.AppendTerms(s.newTerms[:0], next.namespace)
	if *card = next.card; s.newCard.Version == 0 { // the item was purged
		*card = nil
	}
	s.noteMissing(s.oldTerms, s.newTerms, next.ordinal, false)
	s.noteMissing(s.newTerms, s.oldTerms, next.ordinal, true)
	return true
}
