package router

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	defaultCompletions = 10
	// listedMatches is the most matches that are listed, to be counted within scopes.
	// If there are more, the scopes' own tags are listed instead, up to listedVisible.
	listedMatches, listedVisible = 1 << 12, 1 << 16
)

// Autocomplete returns the most used tags whose name or synonym, or a word of
// either, starts with q. After them come those that would but for one typo.
func (r *Router) Autocomplete(ctx context.Context, caller Caller, request *api.Autocomplete) (*api.TagCounts, error) {
	found, err := r.autocomplete(ctx, caller, request)
	if err != nil {
		return nil, explain(err)
	}
	tags := make([]*api.TagCount, len(found))
	for i, c := range found {
		tags[i] = &api.TagCount{Id: c.tag.Id, Name: c.tag.Name, Count: c.count}
	}
	return &api.TagCounts{Tags: tags}, nil
}

func (r *Router) autocomplete(ctx context.Context, caller Caller, request *api.Autocomplete) ([]completion, error) {
	text, err := tagname.Prefix(request.Q)
	if err := cmp.Or(err, checkPageSize(request.Limit)); err != nil {
		return nil, err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	c := &completing{text: text, limit: int(cmp.Or(request.Limit, defaultCompletions))}
	if c.index, err = r.openIndex(ctx, caller, namespace, request.Freshness); err != nil || namespace == 0 {
		return nil, err
	}
	c.awaitCounts = c.exact || caller.Session.needs(r.watermarks) > 0
	if c.filter, err = c.scopeFilter(ctx, request.Scopes); err != nil {
		return nil, err
	}
	if c.filter != nil {
		return c.withinScopes(ctx)
	}
	candidates, err := c.candidates(ctx, c.width(), c.limit, nil)
	if err != nil {
		return nil, err
	}
	return c.best(ctx, candidates)
}

// completing is one autocomplete. The catalog proposes candidates by its rough
// copy of the counts, and the index then counts them exactly.
type completing struct {
	*index
	text        string
	limit       int
	filter      *wire.Expr // of the scopes, if any were given
	awaitCounts bool       // the caller's own writes must show in the choice of candidates
}

type completion struct {
	tag   *wire.Term
	count uint64
	typos int
}

// width is how many candidates it takes for the roughness of their counts not to show.
func (c *completing) width() int { return c.limit + c.limit/2 + 10 }

// candidates returns the most used matches; or, of some tags, the first that match.
func (c *completing) candidates(ctx context.Context, limit, enough int, among []uint32) (*wire.Completions, error) {
	names := &wire.Complete_Names{
		Namespace: c.namespace, Text: c.text, Limit: uint32(limit), Enough: uint32(enough), Among: among,
		MinIndexes: map[uint32]uint64{}, AwaitCounts: c.awaitCounts,
	}
	for _, group := range c.cluster.Known().Groups {
		names.MinIndexes[group.Id] = c.watermark.MinIndex(group.Id)
	}
	reply, err := c.cluster.Call(ctx, &wire.Request{
		Group: place.Catalog, Op: &wire.Request_Complete{Complete: &wire.Complete{Read: &wire.Complete_Names_{Names: names}}},
	})
	return reply.GetCompletions(), err
}

func numbersOf(candidates *wire.Completions) []uint32 {
	return slices.Concat(candidates.GetPrefixed(), candidates.GetMistyped())
}

// best counts the candidates, and returns the best of those that the caller may see.
func (c *completing) best(ctx context.Context, candidates *wire.Completions) ([]completion, error) {
	entries, err := c.terms.Numbered(ctx, numbersOf(candidates))
	if err != nil {
		return nil, err
	}
	var found []completion
	var tags []*wire.Term
	seen := map[uint32]bool{} // two may have been merged since
	for i, entry := range entries {
		if entry == nil || seen[entry.Number] {
			continue
		}
		seen[entry.Number] = true
		next := completion{tag: entry.Term}
		if i >= len(candidates.Prefixed) {
			next.typos = 1
		}
		found, tags = append(found, next), append(tags, entry.Term)
	}
	counts, err := c.countWithin(ctx, c.filter, tags)
	if err != nil {
		return nil, err
	}
	for i, count := range counts {
		found[i].count = count
	}
	found = slices.DeleteFunc(found, func(f completion) bool { return c.filter != nil && f.count == 0 })
	slices.SortFunc(found, c.compare)
	return found[:min(len(found), c.limit)], nil
}

// compare breaks ties by name, except that the one typed in full comes first.
func (c *completing) compare(a, b completion) int {
	name := func(of completion) string {
		if of.tag.Key == c.text {
			return ""
		}
		return of.tag.Key
	}
	return cmp.Or(cmp.Compare(a.typos, b.typos), cmp.Compare(b.count, a.count), cmp.Compare(name(a), name(b)))
}

// withinScopes tries the matches that are most used overall, which postings can
// count. It scans the scopes' items only if another match could outrank those.
func (c *completing) withinScopes(ctx context.Context) ([]completion, error) {
	if match.IsNothing(c.filter) {
		return nil, nil
	}
	width := max(c.width(), fewTags)
	candidates, err := c.candidates(ctx, width, width, nil)
	if err != nil {
		return nil, err
	}
	found, err := c.best(ctx, candidates)
	if err != nil || len(numbersOf(candidates)) < width {
		return found, err
	}
	if settled, err := c.settled(ctx, found, candidates); settled || err != nil {
		return found, err
	}
	visible, err := c.visibleTags(ctx)
	if err != nil || len(visible) == 0 {
		return nil, err
	}
	if candidates, err = c.candidates(ctx, c.width(), c.limit, visible); err != nil {
		return nil, err
	}
	return c.best(ctx, candidates)
}

// settled reports whether no match after the candidates can outrank one that was
// found: within scopes, none is used more than the last candidate is overall.
func (c *completing) settled(ctx context.Context, found []completion, candidates *wire.Completions) (bool, error) {
	if len(found) < c.limit {
		return false, nil
	}
	worst, numbers := found[len(found)-1], numbersOf(candidates)
	if worst.typos == 0 && len(candidates.Mistyped) > 0 {
		return true, nil
	}
	last, err := c.terms.Numbered(ctx, numbers[len(numbers)-1:])
	if err != nil || last[0] == nil {
		return false, err
	}
	overall, err := c.countWithin(ctx, nil, []*wire.Term{last[0].Term})
	return err == nil && worst.count >= overall[0], err
}

// visibleTags returns tags of the scopes' items, the most used there first. If the
// matches are few enough to list, it returns only those.
func (c *completing) visibleTags(ctx context.Context) ([]uint32, error) {
	matches, err := c.candidates(ctx, listedMatches, listedMatches, nil)
	if err != nil {
		return nil, err
	}
	request, err := c.newTally(ctx, c.filter)
	if err != nil {
		return nil, err
	}
	unswept, err := c.terms.Unswept(ctx, c.namespace)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Rewrites, unswept)
	if numbers := numbersOf(matches); len(numbers) < listedMatches {
		request.Tags = slices.Sorted(slices.Values(numbers))
	}
	sums, _, err := c.tally(ctx, request)
	if err != nil {
		return nil, err
	}
	return termsOf(sums.Top(listedVisible)), nil
}
