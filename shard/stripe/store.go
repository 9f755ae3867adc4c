package stripe

import (
	"cmp"
	"slices"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/rows"
)

// arrival is a mark on its way into its page.
type arrival struct {
	namespace, ordinal uint32
	position           int // among the marks
}

// Store takes in the updates that marks carry. Each card replaces the item's old one,
// and the difference between the two amends the postings and goes to the homes.
func (s *Stripes) Store(marks []mark.Mark) {
	arrivals, keys := s.arrivals[:0], s.keys[:0]
	for i, m := range marks {
		update := record.DecodeUpdate(m.Payload)
		arrivals = append(arrivals, arrival{update.Namespace, record.OrdinalOf(update.Card), i})
	}
	// Sorted, a bulk load amends each row once.
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return cmp.Or(cmp.Compare(pairOf(a.namespace, a.ordinal), pairOf(b.namespace, b.ordinal)), a.position-b.position)
	})
	for _, a := range arrivals {
		keys = append(keys, s.pageOf(a.namespace, a.ordinal))
	}
	s.arrivals, s.keys = arrivals, keys
	s.pages.Warm(slices.Compact(keys), func(p *page) uint64 { return rows.Reach((*p)[max(len(*p), 1)-1:]) })
	for len(arrivals) > 0 {
		id, count := s.stripeOf(arrivals[0]), 1
		for count < len(arrivals) && s.stripeOf(arrivals[count]) == id {
			count++
		}
		s.storeInStripe(id, arrivals[:count], marks)
		s.post(id)
		arrivals = arrivals[count:]
	}
}

func (s *Stripes) stripeOf(a arrival) stripeID {
	return stripeIDOf(a.namespace, a.ordinal>>s.stripeBits)
}

// storeInStripe also brings the stripe's column and its namespace's totals up to date, if they are held.
func (s *Stripes) storeInStripe(id stripeID, arrivals []arrival, marks []mark.Mark) {
	column, totals := s.columns.Peek(id), s.totals.Peek(id.namespace())
	for len(arrivals) > 0 {
		key, created := s.pageOf(id.namespace(), arrivals[0].ordinal), false
		for s.amendments = s.amendments[:0]; len(arrivals) > 0 && arrivals[0].ordinal>>s.pageBits == key.page; arrivals = arrivals[1:] {
			ordinal := arrivals[0].ordinal
			if !s.replace(record.DecodeUpdate(marks[arrivals[0].position].Payload), ordinal) {
				continue
			}
			if created = created || s.newCard.Version == 1; column != nil {
				column.set(s.indexInStripe(ordinal), &s.newCard.Record)
			}
			if totals != nil {
				totals.replace(id.number(), s.oldCard.Tags, s.newCard.Tags)
			}
		}
		if created { // searches start with the newest items
			s.pages.Glance(key)
		}
		s.pages.Amend(key, s.amendments)
	}
	if column != nil {
		s.columns.Resize(id, column.bytes())
	}
	if totals != nil {
		s.totals.Resize(id.namespace(), totals.bytes())
	}
}

// replace reports whether it took an update in. If so, it leaves the old card and the new one decoded.
// No item makes an update that it refuses, and every replica skips one alike.
func (s *Stripes) replace(update record.Update, ordinal uint32) bool {
	card, i := update.Card, s.indexInPage(ordinal)
	if s.newCard.Decode(card) != nil {
		return false
	}
	switch {
	case update.Resent:
		s.compare(update.Namespace, ordinal)
	case update.DecodeFormer(&s.oldCard.Record, &s.newCard.Record) == nil:
		s.oldTerms = s.oldCard.AppendTerms(s.oldTerms[:0], update.Namespace)
	default:
		return false
	}
	if s.newCard.Version == 0 { // the item was purged
		card = nil
	}
	s.amendments = appendCardAmendment(s.amendments, i, card)
	s.newTerms = s.newCard.AppendTerms(s.newTerms[:0], update.Namespace)
	s.noteMissing(s.oldTerms, s.newTerms, ordinal, false)
	s.noteMissing(s.newTerms, s.oldTerms, ordinal, true)
	return true
}

// compare finds what the stripe itself has of an item that is being repaired. Its old terms are those that the
// postings list: a write since the damage has stored a whole card, but posted only its own change.
func (s *Stripes) compare(namespace, ordinal uint32) {
	own := s.pages.Glance(s.pageOf(namespace, ordinal)).cards()
	if amendCards(&own, s.amendments); s.oldCard.Decode(own[s.indexInPage(ordinal)]) != nil {
		s.oldCard.Record = record.Record{}
	}
	s.post(stripeIDOf(namespace, ordinal>>s.stripeBits))
	terms := s.newCard.AppendTerms(s.oldCard.AppendTerms(s.oldTerms[:0], namespace), namespace)
	slices.Sort(terms)
	s.oldTerms = slices.DeleteFunc(slices.Compact(terms), func(term uint32) bool {
		row := s.postings.Glance(postingsKey{namespace, ordinal >> s.stripeBits, term % buckets})
		return !row.lists(term, ordinal)
	})
	s.totals.Drop(namespace)
}
