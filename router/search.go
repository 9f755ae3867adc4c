package router

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// Search returns a page of the items that match, newest first, and their count if it is asked for.
func (r *Router) Search(ctx context.Context, caller Caller, search *api.Search) (*api.SearchResult, error) {
	result, err := r.search(ctx, caller, search)
	if err != nil {
		return nil, explain(err)
	}
	return result, nil
}

func (r *Router) search(ctx context.Context, caller Caller, search *api.Search) (*api.SearchResult, error) {
	if err := checkPageSize(search.GetLimit()); err != nil {
		return nil, err
	}
	if search.Related < 0 || search.Related > limits.PageSize {
		return nil, problem.New(problem.LimitExceeded, "related is %d; it must be from 0 to %d", search.Related, limits.PageSize)
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	current, err := r.makePlan(ctx, namespace, search)
	if err != nil {
		return nil, err
	}
	for {
		x, err := r.openIndex(ctx, caller, namespace, search.Freshness)
		if err != nil {
			return nil, err
		}
		x.exact = x.exact || current.unswept
		result, err := x.run(ctx, search, current)
		if err != nil {
			return nil, err
		}
		// Between planning and reading, a tag may have been created and attached, or merged
		// and swept. "NOT x" would then return an item that never matched.
		version, err := r.terms.Version(ctx)
		if err != nil || version == current.version && (!current.open || !current.negates && !x.exact) {
			return result, err
		}
		later, err := r.makePlan(ctx, namespace, search)
		if err != nil || slices.Equal(match.AppendTerms(nil, later.expr), match.AppendTerms(nil, current.expr)) {
			return result, err
		}
		if current = later; ctx.Err() != nil {
			return nil, problem.New(problem.Unavailable, "tags that the query names kept changing while it ran")
		}
	}
}

func (x *index) run(ctx context.Context, search *api.Search, p plan) (*api.SearchResult, error) {
	result := &api.SearchResult{UnknownTags: p.unknownTags}
	var err error
	if result.TagName, err = x.visibleName(ctx, p.named, search.Scopes); err != nil {
		return nil, err
	}
	// Scopes are left out, so that a viewer whose rights change can go on paging.
	binding := bind(x.cluster.Known(), x.namespace,
		[]string{search.Q, search.GetTagId(), search.Service}, search.All, search.Any.GetValues(), search.None, search.AllTagIds)
	page, err := parsePage(search.Page, binding)
	if err != nil || match.IsNothing(p.expr) {
		return result, err
	}
	s, err := x.beginScan(ctx, p.expr)
	defer s.release()
	if err == nil && search.Count {
		result.Count, err = s.count(ctx)
	}
	if err == nil && search.Related > 0 {
		result.Related, err = s.related(ctx, int(search.Related))
	}
	limit := uint32(limits.DefaultPageSize)
	if search.Limit != nil {
		limit = uint32(*search.Limit)
	}
	if err == nil && limit > 0 {
		err = s.fillPage(ctx, result, page, limit, binding)
	}
	return result, err
}

// visibleName returns the name of a tag, unless it is nil or no item in the scopes has it.
func (x *index) visibleName(ctx context.Context, tag *wire.Term, scopes *api.Strings) (string, error) {
	if tag == nil || scopes == nil {
		return tag.GetName(), nil
	}
	filter, err := x.scopeFilter(ctx, scopes)
	if err != nil {
		return "", err
	}
	visible, err := x.describeTags(ctx, filter, []*wire.Term{tag})
	if len(visible) == 0 {
		return "", err
	}
	return tag.Name, err
}

// fillPage sets the result's hits and cursor. A cursor is the ordinal to go on from,
// so a late page costs what the first does, and writes cause no repeats or skips.
func (s *scan) fillPage(ctx context.Context, result *api.SearchResult, page page, limit, binding uint32) error {
	newest := uint32(math.MaxUint32)
	if page.position != nil {
		position, _ := binary.Uvarint(page.position)
		newest = uint32(position)
	} else if page.number > 1 {
		var err error
		if newest, err = s.ordinalAfter(ctx, page.skipped(limit)); err != nil {
			return err
		}
	}
	// One more than the page holds tells whether there is another.
	cards, err := s.newestCards(ctx, newest, int(limit)+1)
	if err != nil {
		return err
	}
	if len(cards) > int(limit) {
		cards = cards[:limit]
		result.NextPage = cursor(binding, binary.AppendUvarint(nil, uint64(record.OrdinalOf(cards[limit-1])-1)))
	}
	return s.addHits(ctx, result, cards)
}

func (r *Router) addHits(ctx context.Context, result *api.SearchResult, cards [][]byte) error {
	size := 0
	for _, card := range cards {
		size += len(card)
	}
	result.PackedHits = make([]byte, 0, size)
	var card record.Card
	var service *dictionary.Entry // of the last hit, which is usually that of the next
	for _, encoded := range cards {
		if err := card.Decode(encoded); err != nil {
			return err
		}
		if card.Service != service.GetNumber() {
			found, err := r.terms.Numbered(ctx, []uint32{card.Service})
			if err != nil {
				return err
			}
			service = found[0]
		}
		result.AddHit(api.Hit{ContentID: card.ID, Service: service.GetKey(), Snippet: card.Snippet})
	}
	return nil
}
