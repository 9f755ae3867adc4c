package router

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
)

var nothing = match.Term(0)

// tagExpr matches the items that have a tag, under its own number or one not yet swept.
func tagExpr(tag *wire.Term) *wire.Expr {
	if len(tag.Unswept) == 0 {
		return match.Term(tag.Number)
	}
	either := &wire.Expr{Op: wire.Expr_OR, Include: []*wire.Expr{match.Term(tag.Number)}}
	for _, number := range tag.Unswept {
		either.Include = append(either.Include, match.Term(number))
	}
	return either
}

func (p *planner) tag(tag *wire.Term) *wire.Expr {
	p.unswept = p.unswept || len(tag.Unswept) > 0
	return tagExpr(tag)
}

// anyTag matches the items that have a tag, other than a deleted one that is not yet swept.
func (p *planner) anyTag(ctx context.Context) (*wire.Expr, error) {
	unswept, err := p.terms.Unswept(ctx, p.namespace)
	untagged, deleted := match.Term(record.UntaggedTerm(p.namespace)), &wire.Expr{Op: wire.Expr_ONLY}
	for _, number := range slices.Sorted(maps.Keys(unswept)) {
		if unswept[number] == 0 {
			deleted.Include = append(deleted.Include, match.Term(number))
		}
	}
	if len(deleted.Include) > 0 {
		untagged, p.unswept = p.Or(untagged, deleted), true
	}
	return p.Not(untagged), cmp.Or(err, p.spend(1))
}

// scopeFilter matches the items in some scopes. It is nil if they are absent.
func (x *index) scopeFilter(ctx context.Context, scopes *api.Strings) (*wire.Expr, error) {
	if scopes == nil {
		return nil, nil
	}
	scoped, err := x.makePlan(ctx, x.namespace, &api.Search{Scopes: scopes})
	return scoped.expr, err
}

// expand returns the OR of every tag whose name, or a synonym, has a prefix.
func (p *planner) expand(ctx context.Context, raw string) (*wire.Expr, error) {
	prefix, err := tagname.Prefix(raw)
	if err != nil {
		return nil, err
	}
	tags, err := p.terms.ListTags(ctx, &wire.ListTags{Namespace: p.namespace, Prefix: prefix, Synonyms: true, Limit: uint32(p.termsLeft) + 1})
	if err != nil {
		return nil, err
	}
	parts := make([]*wire.Expr, len(tags))
	for i, tag := range tags {
		parts[i] = p.tag(tag)
	}
	return p.Or(parts...), p.spend(max(len(tags), 1))
}
