package stripe

import (
	"cmp"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/tag"
)

// noteMissing notes that the item gained, or lost, each of terms that is not among others.
func (s *Stripes) noteMissing(terms, others []uint32, ordinal uint32, added bool) {
	for _, term := range terms {
		if !slices.Contains(others, term) {
			s.noted = append(s.noted, tag.Change{Term: term, Ordinal: ordinal, Added: added})
		}
	}
}

// post amends a stripe's postings with the noted changes, queues a mark for each term, and forgets them.
func (s *Stripes) post(id stripeID) {
	from, changes := place.Stripe(id.namespace(), id.number()), s.byBucket(s.noted)
	s.noted = s.noted[:0]
	for len(changes) > 0 {
		bucket := changes[0].Term % buckets
		for s.posted = s.posted[:0]; len(changes) > 0 && changes[0].Term%buckets == bucket; {
			term, count := changes[0].Term, 0
			mirror := s.mirrors.Peek(mirrorKey{id.namespace(), term})
			for ; count < len(changes) && changes[count].Term == term; count++ {
				if s.posted = appendAmendment(s.posted, changes[count]); mirror != nil {
					mirror.follow(id.number(), changes[count].Ordinal, changes[count].Added)
				}
			}
			s.payload = tag.AppendChanges(s.payload[:0], id.namespace(), changes[:count])
			s.changes.Add(from, place.Home(term), s.payload)
			changes = changes[count:]
		}
		s.postings.Amend(postingsKey{id.namespace(), id.number(), bucket}, s.posted)
	}
}

// byBucket returns changes by bucket and term. Those of a term keep their order.
func (s *Stripes) byBucket(noted []tag.Change) []tag.Change {
	byTerm := func(a, b tag.Change) int { return cmp.Compare(a.Term, b.Term) }
	if len(noted) < buckets/4 {
		slices.SortStableFunc(noted, func(a, b tag.Change) int { return cmp.Or(cmp.Compare(a.Term%buckets, b.Term%buckets), byTerm(a, b)) })
		return noted
	}
	// A bulk load is dealt into its buckets first, which leaves little to compare.
	var ends [buckets + 1]int
	for _, change := range noted {
		ends[change.Term%buckets+1]++
	}
	for bucket := range buckets {
		ends[bucket+1] += ends[bucket]
	}
	s.sorted = slices.Grow(s.sorted[:0], len(noted))[:len(noted)]
	for _, change := range noted {
		s.sorted[ends[change.Term%buckets]] = change
		ends[change.Term%buckets]++
	}
	start := 0
	for _, end := range ends[:buckets] {
		slices.SortStableFunc(s.sorted[start:end], byTerm)
		start = end
	}
	return s.sorted
}
