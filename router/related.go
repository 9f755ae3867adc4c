package router

import (
	"context"
	"maps"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
)

// related returns the tags most frequent among the matches.
func (s *scan) related(ctx context.Context, limit int) ([]*api.TagCount, error) {
	return s.topTags(ctx, s.expr, nil, limit)
}

// topTags returns the tags that the matches of filter gained most often in a
// window, and still have. A nil filter is all items, and a nil window all of time.
func (x *index) topTags(ctx context.Context, filter *wire.Expr, window *wire.Tally_Window, limit int) ([]*api.TagCount, error) {
	if x.namespace == 0 || filter != nil && match.IsNothing(filter) {
		return nil, nil
	}
	request, err := x.newTally(ctx, filter)
	if err != nil {
		return nil, err
	}
	request.Window = window
	for {
		unswept, err := x.terms.Unswept(ctx, x.namespace)
		if err != nil {
			return nil, err
		}
		maps.Copy(request.Rewrites, unswept)
		top, err := x.rank(ctx, request, limit)
		if err != nil {
			return nil, err
		}
		if tags, err := x.nameCounts(ctx, top, request.Rewrites); err != nil || len(tags) == len(top) {
			return tags, err
		}
	}
}

// nameCounts names the tags that were counted. It leaves out any that was merged or
// deleted meanwhile, and adds it to rewrites, with which the count must be repeated.
func (x *index) nameCounts(ctx context.Context, counts []tally.Count, rewrites map[uint32]uint32) ([]*api.TagCount, error) {
	numbers := termsOf(counts)
	entries, err := x.terms.Numbered(ctx, numbers)
	tags := make([]*api.TagCount, 0, len(entries))
	for i, entry := range entries {
		if entry.GetNumber() == numbers[i] {
			tags = append(tags, &api.TagCount{Id: entry.Id, Name: entry.Name, Count: uint64(counts[i].N())})
			continue
		}
		rewrites[numbers[i]] = entry.GetNumber()
		for from, to := range rewrites {
			if to == numbers[i] {
				rewrites[from] = entry.GetNumber()
			}
		}
	}
	return tags, err
}

func termsOf(counts []tally.Count) []uint32 {
	terms := make([]uint32, len(counts))
	for i, count := range counts {
		terms[i] = count.Term()
	}
	return terms
}

// rank returns the highest counts of a tally. A scan is too dear to repeat, so it returns
// all its counts. Totals are not: each group names its top tags, all groups count those,
// and the lists grow until no tag that is on none of them could make the cut.
func (x *index) rank(ctx context.Context, request *wire.Tally, limit int) ([]tally.Count, error) {
	if !request.WantsTotals() {
		sums, _, err := x.tally(ctx, request)
		return sums.Top(limit), err
	}
	for depth := limit + limit/2 + 16; ; depth *= 4 {
		step := request.For(request.Stripes)
		step.Top = uint32(depth)
		sums, lists, err := x.tally(ctx, step)
		unlisted := bestUnlisted(lists, depth)
		if err != nil || unlisted.N() == 0 {
			return sums.Top(limit), err
		}
		for count := range sums.All() {
			step.Tags = append(step.Tags, count.Term())
		}
		sums, _, err = x.tally(ctx, step)
		if top := sums.Top(limit); err != nil || len(top) == limit && top[limit-1] <= unlisted {
			return top, err
		}
	}
}

// bestUnlisted returns a count that ranks above that of any tag on none of the
// lists, each of which was cut to depth. It is zero if there is no such tag.
func bestUnlisted(lists []*wire.Tallies, depth int) tally.Count {
	var term, n uint32
	for _, list := range lists {
		if len(list.GetTags()) == depth {
			term, n = max(term, list.Tags[depth-1]), n+list.Counts[depth-1]
		}
	}
	return tally.CountOf(term, n)
}
