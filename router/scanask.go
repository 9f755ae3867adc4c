package router

import (
	"context"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/flat"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// question is what a scan asks of some stripes. See wire.SearchStripes.
type question struct {
	stripes, ordinals []uint32
	sieve             *wire.Expr
	listed            []*wire.SearchStripes_Listed
	count, withTags   bool
	counts            []uint64 // if given, receives each stripe's count
	newest, skip      uint32
	limit             int
}

// answers gathers what the groups say to a question.
type answers struct {
	mu sync.Mutex
	question
	total uint64
	cards [][]byte // newest first
}

// ask sends each group its share of a question, and leaves the outcome in s.answers.
func (s *scan) ask(ctx context.Context, q question) error {
	s.answers.question, s.answers.total, s.answers.cards = q, 0, s.answers.cards[:0]
	slotOf := func(i int) place.Slot { return place.Stripe(s.namespace, q.stripes[i]) }
	return s.cluster.Scatter(ctx, cluster.Reading, len(q.stripes), slotOf, func(group uint32, keys []int) error {
		return s.askGroup(ctx, group, keys)
	})
}

func (s *scan) askGroup(ctx context.Context, group uint32, keys []int) error {
	r, q := newReading(group, s.watermark.MinIndex(group)), &s.answers.question
	defer r.release()
	search := &r.search
	search.Namespace, search.Expr, search.Sieve, search.Dense = s.namespace, s.expr, q.sieve, append(search.Dense[:0], s.dense...)
	search.Count, search.ByStripe, search.WithTags, search.Listed = q.count, q.counts != nil, q.withTags, q.listed
	search.Newest, search.Skip, search.Limit = q.newest, q.skip, uint32(q.limit)
	search.Stripes = appendPicked(search.Stripes, q.stripes, keys)
	search.Ordinals = flat.AppendWithin(search.Ordinals, q.ordinals, search.Stripes, s.stripeBits)
	err := r.searchStripes(ctx, s.cluster)
	if err == nil {
		s.answers.add(keys, &r.Found)
	}
	return err
}

// stripesOfList returns the stripes of ascending ordinals, newest first.
func (s *scan) stripesOfList(ordinals []uint32) []uint32 {
	for s.stripes = s.stripes[:0]; len(ordinals) > 0; {
		stripe := ordinals[0] >> s.stripeBits
		s.stripes, ordinals = append(s.stripes, stripe), ordinals[flat.Through(ordinals, (stripe+1)<<s.stripeBits-1):]
	}
	slices.Reverse(s.stripes)
	return s.stripes
}

func (a *answers) add(keys []int, found *wire.Found) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, count := range found.Numbers {
		if a.total += count; a.counts != nil {
			a.counts[keys[i]] = count
		}
	}
	// Merged from the oldest, into the room that appending makes.
	had, more := a.cards, found.Rows
	a.cards = append(a.cards, more...)
	for len(had) > 0 && len(more) > 0 {
		if last := len(had) + len(more) - 1; record.OrdinalOf(had[len(had)-1]) < record.OrdinalOf(more[len(more)-1]) {
			a.cards[last], had = had[len(had)-1], had[:len(had)-1]
		} else {
			a.cards[last], more = more[len(more)-1], more[:len(more)-1]
		}
	}
	copy(a.cards, more)
}
