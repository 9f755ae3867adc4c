package router

import (
	"context"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/query"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// plan is a search with its names resolved.
type plan struct {
	expr        *wire.Expr
	unknownTags []string
	named       *wire.Term // the tag with the search's tag id
	// open says that a new tag could change expr: the search has a prefix, or a name that is no term yet.
	open bool
	// negates says that a tag left out of expr could make an item match.
	negates bool
	// unswept says that a sweep may be moving items between the terms of expr.
	unswept bool
	// version is that of the dictionary, from before the names were resolved.
	version uint64
}

// planner makes a plan. It walks the search twice in the same order: to list the
// names, and, once they are resolved, to build.
type planner struct {
	*Router
	match.Builder
	plan
	namespace uint32

	keys     []dictionary.Key
	displays []string // of each key that is a tag
	entries  []*dictionary.Entry
	// termsLeft is how many more terms the query may have. A prefix counts as its tags.
	termsLeft int
}

var planners = sync.Pool{New: func() any { return new(planner) }}

func (p *planner) release() {
	clear(p.keys)
	clear(p.displays)
	*p = planner{keys: p.keys[:0], displays: p.displays[:0]}
	planners.Put(p)
}

func (r *Router) makePlan(ctx context.Context, namespace uint32, search *api.Search) (plan, error) {
	tree, err := query.Parse(search.Q)
	if err != nil {
		return plan{}, err
	}
	p := planners.Get().(*planner)
	defer p.release()
	p.Router, p.All, p.namespace, p.termsLeft = r, record.AllTerm(namespace), namespace, limits.QueryTerms
	if p.version, err = r.terms.Version(ctx); err != nil {
		return plan{}, err
	}
	if err := p.listNames(tree, search); err != nil {
		return plan{}, err
	}
	if p.entries, err = r.terms.Find(ctx, p.keys); err != nil {
		return plan{}, err
	}
	// A viewer with scopes may not learn which tags exist.
	if p.open = slices.Contains(p.entries, nil); p.open && search.Scopes == nil {
		p.unknownTags = p.unknownNames()
	}
	if p.expr, err = p.build(ctx, tree, search); namespace == 0 {
		p.expr = match.Term(0)
	}
	return p.plan, err
}

func (p *planner) listNames(tree *query.Node, search *api.Search) error {
	if err := p.listTree(tree); err != nil {
		return err
	}
	for _, names := range [...][]string{search.All, search.Any.GetValues(), search.None} {
		for _, name := range names {
			if err := p.listTag(name); err != nil {
				return err
			}
		}
	}
	if search.Service != "" {
		if err := p.listLabel(wire.Term_SERVICE, "the service", search.Service); err != nil {
			return err
		}
	}
	for _, scope := range search.Scopes.GetValues() {
		if err := p.listLabel(wire.Term_SCOPE, "a scope", scope); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) listTree(node *query.Node) error {
	if node == nil {
		return nil
	}
	if node.Op == query.Name {
		return p.listTag(node.Text)
	}
	for _, child := range node.Children {
		if err := p.listTree(child); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) listTag(raw string) error {
	name, err := tagname.Parse(raw)
	if err != nil {
		return err
	}
	p.keys, p.displays = append(p.keys, dictionary.Key{Namespace: p.namespace, Text: name.Key}), append(p.displays, name.Display)
	return p.spend(1)
}

func (p *planner) listLabel(kind wire.Term_Kind, what, text string) error {
	if err := checkText(what, text, limits.LabelBytes); err != nil {
		return err
	}
	p.keys = append(p.keys, dictionary.Key{Namespace: p.namespace, Kind: kind, Text: text})
	return p.spend(1)
}

func (p *planner) spend(terms int) error {
	if p.termsLeft -= terms; p.termsLeft < 0 {
		return problem.New(problem.LimitExceeded, "the query has more than %d terms, counting every tag of a prefix", limits.QueryTerms)
	}
	return nil
}

// unknownNames returns each name that is no tag once, in its first spelling.
func (p *planner) unknownNames() (unknown []string) {
	listed := map[string]bool{}
	for i, display := range p.displays {
		if key := p.keys[i].Text; p.entries[i] == nil && !listed[key] {
			listed[key], unknown = true, append(unknown, display)
		}
	}
	return unknown
}

// next returns the terms of the next names listed.
func (p *planner) next(count int) []*wire.Expr {
	terms := make([]*wire.Expr, count)
	for i := range terms {
		switch entry := p.entries[i]; {
		case entry == nil:
			terms[i] = nothing
		case entry.Swept:
			terms[i] = match.Term(entry.Number)
		default:
			terms[i] = p.tag(entry.Term)
		}
	}
	p.entries = p.entries[count:]
	return terms
}

func (p *planner) build(ctx context.Context, tree *query.Node, search *api.Search) (*wire.Expr, error) {
	parts := make([]*wire.Expr, 0, 8)
	if tree != nil {
		expr, err := p.buildTree(ctx, tree)
		if err != nil {
			return nil, err
		}
		parts = append(parts, expr)
	}
	parts = append(parts, p.next(len(search.All))...)
	if search.Any != nil {
		parts = append(parts, p.Or(p.next(len(search.Any.Values))...))
	}
	if len(search.None) > 0 {
		parts, p.negates = append(parts, p.Not(p.Or(p.next(len(search.None))...))), true
	}
	if search.Service != "" {
		parts = append(parts, p.next(1)...)
	}
	if search.Scopes != nil {
		parts = append(parts, p.Or(p.next(len(search.Scopes.Values))...))
	}
	if search.TagId != nil {
		tag, err := p.tagWithID(ctx, p.namespace, *search.TagId)
		if err != nil {
			return nil, err
		}
		parts, p.named = append(parts, p.tag(tag.Term)), tag.Term
	}
	if err := p.spend(len(search.AllTagIds)); err != nil {
		return nil, err
	}
	for _, id := range search.AllTagIds {
		tag, err := p.tagWithID(ctx, p.namespace, id)
		if err != nil && problem.From(err).Code == problem.NotFound {
			return nothing, nil
		} else if err != nil {
			return nil, err
		}
		parts = append(parts, p.tag(tag.Term))
	}
	return p.And(parts...), nil
}

func (p *planner) buildTree(ctx context.Context, node *query.Node) (*wire.Expr, error) {
	parts := make([]*wire.Expr, len(node.Children))
	for i, child := range node.Children {
		var err error
		if parts[i], err = p.buildTree(ctx, child); err != nil {
			return nil, err
		}
	}
	switch node.Op {
	case query.Name:
		return p.next(1)[0], nil
	case query.Prefix:
		p.open = true
		return p.expand(ctx, node.Text)
	case query.AnyTag:
		return p.anyTag(ctx)
	case query.Not:
		p.negates = true
		return p.Not(parts[0]), nil
	case query.Or:
		return p.Or(parts...), nil
	default:
		return p.And(parts...), nil
	}
}
