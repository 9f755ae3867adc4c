package shard

import (
	"context"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
)

// Tally counts the tags of some stripes' items. It takes the lock for one stripe
// at a time, so that a long count holds up no write.
func (g *Group) Tally(ctx context.Context, request *wire.Tally) (*wire.Reply, error) {
	locked := func(step func(), stripes ...uint32) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		var slots place.Set
		for _, stripe := range stripes {
			slots.Add(place.Stripe(request.Namespace, stripe))
		}
		return g.read(slots, step)
	}
	reply := &wire.Reply{}
	answer := func(counts *tally.Counts) { reply.Tallies = selectCounts(counts, request) }
	if request.WantsTotals() {
		return reply, g.stripes.ReadTotals(request, locked, answer)
	}
	var counts tally.Counts
	counter := g.stripes.NewCounter(request, &counts)
	for _, stripe := range request.Stripes {
		if err := locked(func() { counter.Add(stripe) }, stripe); err != nil {
			return nil, err
		}
	}
	answer(&counts)
	return reply, nil
}

// selectCounts returns the counts that the request asks for.
func selectCounts(counts *tally.Counts, request *wire.Tally) *wire.Tallies {
	selected := &wire.Tallies{}
	add := func(count tally.Count) {
		selected.Tags, selected.Counts = append(selected.Tags, count.Term()), append(selected.Counts, count.N())
	}
	switch {
	case len(request.Tags) > 0:
		for _, tag := range request.Tags {
			add(tally.CountOf(tag, counts.Get(tag)))
		}
	case request.Top > 0:
		for _, count := range counts.Top(int(request.Top)) {
			add(count)
		}
	default:
		for count := range counts.All() {
			add(count)
		}
	}
	return selected
}
