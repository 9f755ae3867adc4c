// Package stripe is the state machine of stripes. A stripe is a run of consecutive
// ordinals: it holds each item's card, and each term's postings over those items.
//
// Unless a row is damaged, the postings are exactly those of the cards, at every log index,
// so a query evaluated here sees each item at one version. A deleted item keeps its card, which
// has no terms: a card that is the same at two moments did not change in between.
package stripe

import (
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
	pages                *rows.Amended[pageKey, page]
	postings             *rows.Amended[postingsKey, postings]
	changes              *mark.Outbox
	stripeBits, pageBits uint32

	// What searching and counting have worked out from the rows.
	mirrors *rows.Derived[mirrorKey, mirror]
	columns *rows.Derived[stripeID, column]
	totals  *rows.Derived[uint32, totals]

	// Scratch space for Store, which runs alone.
	oldCard, newCard            record.Card
	oldTerms, newTerms          []uint32
	noted, sorted               []tag.Change
	payload, amendments, posted []byte
	arrivals                    []arrival
	keys                        []pageKey
}

// Mirrors and columns may each take a third of a group's memory, and totals an eighth.
const mirrorParts, columnParts, totalsParts = 3, 3, 8

// Merges has what the database needs to amend the rows of stripes.
var Merges = rows.Merges{rows.CardPage: mergePage, rows.Postings: mergePostings}

// New adds the stripe tables to a store.
func New(store *rows.Store, changes *mark.Outbox, stripeBits uint32) *Stripes {
	pageBits := min(stripeBits, maxPageBits)
	return &Stripes{
		changes: changes, stripeBits: stripeBits, pageBits: pageBits,
		mirrors: rows.NewDerived[mirrorKey, mirror](store, mirrorParts),
		columns: rows.NewDerived[stripeID, column](store, columnParts),
		totals:  rows.NewDerived[uint32, totals](store, totalsParts),
		pages: rows.NewAmended(store, rows.Format[pageKey, page]{
			AppendKey: func(dst []byte, k pageKey) []byte {
				slot := place.Stripe(k.namespace, k.page>>(stripeBits-pageBits))
				return rows.AppendKey(dst, slot, rows.CardPage, k.namespace, k.page)
			},
			ParseKey: func(key []byte) pageKey { return pageKey{rows.KeyNumber(key, 0), rows.KeyNumber(key, 1)} },
			Hash:     func(k pageKey) uint64 { return uint64(k.namespace)<<32 | uint64(k.page) },
			Decode:   decodePage,
			Bytes:    func(p *page) int { return cap(*p) },
		}, (*page).amend),
		postings: rows.NewAmended(store, rows.Format[postingsKey, postings]{
			AppendKey: func(dst []byte, k postingsKey) []byte {
				return rows.AppendKey(dst, place.Stripe(k.namespace, k.stripe), rows.Postings, k.namespace, k.stripe, k.bucket)
			},
			ParseKey: func(key []byte) postingsKey {
				return postingsKey{rows.KeyNumber(key, 0), rows.KeyNumber(key, 1), rows.KeyNumber(key, 2)}
			},
			Hash: func(k postingsKey) uint64 {
				return uint64(k.namespace)<<32 + uint64(k.stripe)*buckets + uint64(k.bucket)
			},
			Decode: decodePostings,
			Bytes:  (*postings).bytes,
		}, (*postings).amend),
	}
}

func (s *Stripes) indexInStripe(ordinal uint32) uint32 { return ordinal & (1<<s.stripeBits - 1) }

func (s *Stripes) pageOf(namespace, ordinal uint32) pageKey {
	return pageKey{namespace, ordinal >> s.pageBits}
}

func (s *Stripes) indexInPage(ordinal uint32) uint32 { return ordinal & (1<<s.pageBits - 1) }
