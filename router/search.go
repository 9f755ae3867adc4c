package router

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// Search returns a page of the items that match, newest first, and their count if it is asked for.
func (r *Router) Search(ctx context.Context, caller Caller, search *api.Search) (*api.SearchResult, error) {
	result := &api.SearchResult{}
	if err := r.search(ctx, caller, search, result); err != nil {
		return nil, explain(err)
	}
	return result, nil
}

func (r *Router) search(ctx context.Context, caller Caller, search *api.Search, result *api.SearchResult) error {
	limit := int64(limits.DefaultPageSize)
	if search.Limit != nil {
		limit = *search.Limit
	}
	if err := checkPageSize(limit); err != nil {
		return err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return err
	}
	var expr *wire.Expr
	if expr, result.UnknownTags, err = r.plan(ctx, namespace, search); err != nil {
		return err
	}
	if search.TagId != nil {
		tag, err := r.findTag(ctx, caller, *search.TagId)
		if err != nil {
			return err
		}
		expr, result.TagName = match.Builder{All: record.AllTerm(namespace)}.And(expr, match.Term(tag.Number)), tag.Name
	}
	x, err := r.openIndex(ctx, caller, namespace, search.Freshness)
	if err != nil {
		return err
	}
	// Scopes are left out, so that a viewer whose rights change can go on paging.
	binding := bind(r.cluster.Known(), namespace,
		[]string{search.Q, search.GetTagId(), search.Service}, search.All, search.Any.GetValues(), search.None)
	page, err := parsePage(search.Page, binding)
	if err != nil || match.IsNothing(expr) {
		return err
	}
	s, err := x.beginScan(ctx, expr)
	if err != nil {
		return err
	}
	if search.Count {
		if result.Count, err = s.count(ctx); err != nil {
			return err
		}
	}
	if limit == 0 {
		return nil
	}
	return s.fillPage(ctx, result, page, uint32(limit), binding)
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
	cards, err := s.newestCards(ctx, newest, limit+1)
	if err != nil {
		return err
	}
	if len(cards) > int(limit) {
		cards = cards[:limit]
		result.NextPage = cursor(binding, binary.AppendUvarint(nil, uint64(record.OrdinalOf(cards[limit-1])-1)))
	}
	result.Hits, err = s.describeHits(ctx, cards)
	return err
}

func (r *Router) describeHits(ctx context.Context, cards [][]byte) ([]*api.Hit, error) {
	hits, backing, services := make([]*api.Hit, len(cards)), make([]api.Hit, len(cards)), make([]uint32, len(cards))
	var card record.Card
	for i, encoded := range cards {
		if err := card.Decode(encoded); err != nil {
			return nil, err
		}
		hits[i], services[i] = &backing[i], card.Service
		hits[i].ContentId, hits[i].Snippet = card.ID, card.Snippet
	}
	names, err := r.terms.Numbered(ctx, services)
	for i, service := range names {
		hits[i].Service = service.GetKey()
	}
	return hits, err
}
