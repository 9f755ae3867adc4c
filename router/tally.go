package router

import (
	"context"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

const (
	// manyScopes is the number of scopes from which a stripe would rather look at each item's than unite their postings.
	manyScopes = 32
	// fewTags is the most tags whose items are found sooner in postings than by counting every item.
	fewTags = 64
)

// countWithin returns, for each tag, how many items have it and match filter. Nil matches all.
func (x *index) countWithin(ctx context.Context, filter *wire.Expr, tags []*wire.Term) ([]uint64, error) {
	counts := make([]uint64, len(tags))
	if len(tags) == 0 || filter != nil && match.IsNothing(filter) {
		return counts, nil
	}
	numbers := make([]uint32, len(tags))
	for i, tag := range tags {
		numbers[i] = tag.Number
	}
	if filter == nil {
		return x.countAtHomes(ctx, numbers, tags)
	}
	if len(tags) <= fewTags {
		b, parts := match.Builder{All: record.AllTerm(x.namespace)}, make([]*wire.Expr, len(tags))
		for i, tag := range tags {
			parts[i] = tagExpr(tag)
		}
		filter = b.And(filter, b.Or(parts...))
	}
	request, err := x.newTally(ctx, filter)
	if err != nil {
		return nil, err
	}
	request.Tags = slices.Compact(slices.Sorted(slices.Values(numbers)))
	for _, tag := range tags {
		for _, number := range tag.Unswept {
			request.Rewrites[number] = tag.Number
		}
	}
	sums, _, err := x.tally(ctx, request)
	for i, number := range numbers {
		counts[i] = uint64(sums.Get(number))
	}
	return counts, err
}

// countAtHomes returns how many items have each tag. The numbers are the tags'.
func (x *index) countAtHomes(ctx context.Context, numbers []uint32, tags []*wire.Term) ([]uint64, error) {
	homes, err := x.readHomes(ctx, numbers, true)
	if err != nil {
		return nil, err
	}
	// A sweep moves items between homes one at a time, so only stripes can count those of a merged tag.
	exact := *x
	exact.exact = true
	counts := make([]uint64, len(tags))
	for i, tag := range tags {
		if counts[i] = homes.Count(tag.Number); len(tag.Unswept) == 0 {
			continue
		}
		s, err := exact.beginScan(ctx, tagExpr(tag))
		if err == nil {
			counts[i], err = s.count(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// newTally returns a request to count the matches of filter, in all the namespace's stripes. Nil matches all.
func (x *index) newTally(ctx context.Context, filter *wire.Expr) (*wire.Tally, error) {
	all := record.AllTerm(x.namespace)
	homes, err := x.readHomes(ctx, []uint32{all}, true)
	if err != nil {
		return nil, err
	}
	request := &wire.Tally{Namespace: x.namespace, Rewrites: map[uint32]uint32{}}
	for stripe := range homes.of(all).Newest>>x.cluster.Known().StripeBits + 1 {
		request.Stripes = append(request.Stripes, stripe)
	}
	if filter == nil {
		return request, nil
	}
	if filter, request.Scopes, err = x.splitScopes(ctx, filter); err != nil {
		return nil, err
	}
	if filter.Op != wire.Expr_TERM || filter.Term != all {
		request.Expr = filter
	}
	return request, nil
}

// splitScopes takes a long list of scopes out of a filter, if every match must have one of them.
func (x *index) splitScopes(ctx context.Context, filter *wire.Expr) (rest *wire.Expr, scopes []uint32, err error) {
	if filter.Op != wire.Expr_AND {
		if scopes, err = x.longScopeList(ctx, filter); scopes != nil {
			filter = match.Term(record.AllTerm(x.namespace))
		}
		return filter, scopes, err
	}
	for i, part := range filter.Include {
		if part, scopes, err = x.splitScopes(ctx, part); scopes != nil || err != nil {
			rest = &wire.Expr{Op: wire.Expr_AND, Include: slices.Clone(filter.Include), Exclude: filter.Exclude}
			rest.Include[i] = part
			return rest, scopes, err
		}
	}
	return filter, nil, nil
}

// longScopeList returns the terms of an OR of many scopes, and nil for any other expression.
func (x *index) longScopeList(ctx context.Context, expr *wire.Expr) ([]uint32, error) {
	compound := func(part *wire.Expr) bool { return part.Op != wire.Expr_TERM }
	if expr.Op != wire.Expr_OR || len(expr.Include) < manyScopes || slices.ContainsFunc(expr.Include, compound) {
		return nil, nil
	}
	numbers := match.AppendTerms(nil, expr)
	terms, err := x.terms.Numbered(ctx, numbers)
	if err != nil || slices.ContainsFunc(terms, func(e *dictionary.Entry) bool { return e == nil || e.Kind != wire.Term_SCOPE }) {
		return nil, err
	}
	return numbers, nil
}

// tally asks each group for its share of the request's stripes, and returns the sums and the answers.
func (x *index) tally(ctx context.Context, request *wire.Tally) (sums *tally.Counts, answers []*wire.Tallies, err error) {
	work := cluster.Waiting // scans are worth a goroutine each
	if request.WantsTotals() {
		work = cluster.Reading
	}
	var mu sync.Mutex
	sums = &tally.Counts{}
	slotOf := func(i int) place.Slot { return place.Stripe(x.namespace, request.Stripes[i]) }
	err = x.cluster.Scatter(ctx, work, len(request.Stripes), slotOf, func(group uint32, keys []int) error {
		reply, err := x.cluster.Call(ctx, &wire.Request{
			Group: group, MinIndex: x.watermark.MinIndex(group), Op: &wire.Request_Tally{Tally: request.For(appendPicked(nil, request.Stripes, keys))},
		})
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		answers = append(answers, reply.Tallies)
		for i, tag := range reply.Tallies.GetTags() {
			sums.Add(tag, int(reply.Tallies.Counts[i]))
		}
		return nil
	})
	return sums, answers, err
}
