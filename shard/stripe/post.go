package stripe

import (
	"cmp"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/shard/rows"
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

// run is the noted changes of one stripe: those after the run before, up to end.
type run struct {
	stripe stripeID
	end    int
}

// post applies the noted changes to the postings, and forgets them.
func (s *Stripes) post() {
	// A bulk load needs no warming: it comes back to each row many times.
	if len(s.noted) < buckets*len(s.runs) {
		keys := make([]postingsKey, 0, len(s.noted))
		for _, run := range s.runs {
			for _, change := range s.noted[len(keys):run.end] {
				keys = append(keys, postingsKey{run.stripe.namespace(), run.stripe.number(), change.Term % buckets})
			}
		}
		s.postings.Warm(keys, (*postings).reach)
	}
	start := 0
	for _, run := range s.runs {
		s.postInStripe(run.stripe, s.byBucket(s.noted[start:run.end]))
		start = run.end
	}
	s.noted, s.runs = s.noted[:0], s.runs[:0]
}

func (p *postings) reach() uint64 {
	if len(p.dense) > 0 {
		return uint64(p.dense[0].count) + rows.Reach(p.sparse)
	}
	return rows.Reach(p.sparse)
}

// postInStripe also queues a mark for each term.
func (s *Stripes) postInStripe(id stripeID, changes []tag.Change) {
	from := place.Stripe(id.namespace(), id.number())
	for len(changes) > 0 {
		bucket := changes[0].Term % buckets
		s.postings.Update(postingsKey{id.namespace(), id.number(), bucket}, func(p *postings) {
			for len(changes) > 0 && changes[0].Term%buckets == bucket {
				term, count := changes[0].Term, 1
				for count < len(changes) && changes[count].Term == term {
					count++
				}
				p.apply(changes[:count])
				s.payload = tag.AppendChanges(s.payload[:0], id.namespace(), changes[:count])
				s.changes.Add(from, place.Home(term), s.payload)
				changes = changes[count:]
			}
		})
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

// apply makes changes to one term.
func (p *postings) apply(changes []tag.Change) {
	for _, change := range changes {
		if change.Added {
			p.add(change.Term, change.Ordinal)
		} else {
			p.remove(change.Term, change.Ordinal)
		}
	}
}
