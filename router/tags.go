package router

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// CreateTag returns the tag with a name, which it creates unless it exists.
func (r *Router) CreateTag(ctx context.Context, caller Caller, create *api.CreateTag) (*api.CreateTagResult, error) {
	name, err := tagname.Parse(create.Name)
	if err := cmp.Or(checkWriter(caller), err); err != nil {
		return nil, err
	}
	w, err := r.newWriter(ctx, caller, create)
	if err != nil {
		return nil, err
	}
	key := dictionary.Key{Namespace: w.namespace, Text: name.Key}
	wanted := w.newTerm(key, name.Display)
	tag, err := r.terms.FindOne(ctx, key)
	if err != nil {
		return nil, explain(err)
	}
	if tag == nil {
		created, err := r.terms.Create(ctx, []*wire.Term{wanted})
		if err != nil {
			return nil, explainWrite(err, false)
		}
		tag = created[0]
	}
	// The time, in nanoseconds, tells this request's tag from another's, across retries and replays.
	if tag.CreatedAtUnixNs == wanted.CreatedAtUnixNs {
		return &api.CreateTagResult{Tag: describeTag(tag.Term, 0), Created: true}, nil
	}
	tags, err := r.countTags(ctx, caller, w.namespace, nil, tag.Term)
	if err != nil {
		return nil, explain(err)
	}
	return &api.CreateTagResult{Tag: tags[0]}, nil
}

// GetTag returns the tag with an id.
func (r *Router) GetTag(ctx context.Context, caller Caller, get *api.GetTag) (*api.Tag, error) {
	tag, err := r.findTag(ctx, caller, get.Id)
	if err != nil {
		return nil, explain(err)
	}
	tags, err := r.countTags(ctx, caller, tag.Namespace, get.Freshness, tag.Term)
	if err != nil {
		return nil, explain(err)
	}
	return tags[0], nil
}

// ListTags returns the tag with a name, if there is one; or else a page of those
// with a prefix, in the order of their normalized names.
func (r *Router) ListTags(ctx context.Context, caller Caller, list *api.ListTags) (*api.Tags, error) {
	if err := checkPageSize(list.Limit); err != nil {
		return nil, err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, explain(err)
	}
	var terms []*wire.Term
	page := &api.Tags{}
	if list.Name != nil {
		terms, err = r.listNamed(ctx, namespace, list)
	} else {
		terms, page.NextPage, err = r.listPrefixed(ctx, namespace, list)
	}
	if err == nil {
		page.Tags, err = r.countTags(ctx, caller, namespace, list.Freshness, terms...)
	}
	if err != nil {
		return nil, explain(err)
	}
	return page, nil
}

func (r *Router) listNamed(ctx context.Context, namespace uint32, list *api.ListTags) ([]*wire.Term, error) {
	if list.Prefix != "" {
		return nil, problem.New(problem.InvalidRequest, "give a name or a prefix, not both")
	}
	name, err := tagname.Parse(*list.Name)
	if err != nil {
		return nil, err
	}
	if page, err := parsePage(list.Page, 0); err != nil || page.number > 1 {
		return nil, err
	}
	tag, err := r.terms.FindOne(ctx, dictionary.Key{Namespace: namespace, Text: name.Key})
	if tag == nil {
		return nil, err
	}
	return []*wire.Term{tag.Term}, nil
}

func (r *Router) listPrefixed(ctx context.Context, namespace uint32, list *api.ListTags) (terms []*wire.Term, next string, err error) {
	prefix, err := tagname.Prefix(list.Prefix)
	if err != nil {
		return nil, "", err
	}
	layout, err := r.cluster.Layout(ctx)
	if err != nil {
		return nil, "", err
	}
	binding := bind(layout, namespace, []string{"tags", prefix})
	page, err := parsePage(list.Page, binding)
	if err != nil {
		return nil, "", err
	}
	limit := uint32(cmp.Or(list.Limit, limits.DefaultPageSize))
	terms, err = r.terms.ListTags(ctx, &wire.ListTags{
		Namespace: namespace, Prefix: prefix, After: string(page.position), Skip: page.skipped(limit), Limit: limit + 1,
	})
	if len(terms) > int(limit) {
		terms, next = terms[:limit], cursor(binding, []byte(terms[limit-1].Key))
	}
	return terms, next, err
}

// findTag returns the tag with an id, if it is in the caller's namespace.
func (r *Router) findTag(ctx context.Context, caller Caller, id string) (*dictionary.Entry, error) {
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	return r.tagWithID(ctx, namespace, id)
}

func (r *Router) tagWithID(ctx context.Context, namespace uint32, id string) (*dictionary.Entry, error) {
	number, canonical := term.ParseID(id)
	found, err := r.terms.Numbered(ctx, []uint32{number})
	if err != nil {
		return nil, err
	}
	if tag := found[0]; tag != nil && tag.Id == canonical && tag.Namespace == namespace {
		return tag, nil
	}
	return nil, problem.New(problem.NotFound, "no tag has the id %s", excerpt.Quote(id))
}

// countTags describes tags, with the counts that their homes hold.
func (r *Router) countTags(ctx context.Context, caller Caller, namespace uint32, freshness *api.Freshness, terms ...*wire.Term) ([]*api.Tag, error) {
	x, err := r.openIndex(ctx, caller, namespace, freshness)
	if err != nil {
		return nil, err
	}
	numbers := make([]uint32, len(terms))
	for i, tag := range terms {
		numbers[i] = tag.Number
	}
	homes, err := x.readHomes(ctx, numbers, true)
	if err != nil {
		return nil, err
	}
	tags := make([]*api.Tag, len(terms))
	for i, tag := range terms {
		tags[i] = describeTag(tag, homes.Count(tag.Number))
	}
	return tags, nil
}

func describeTag(tag *wire.Term, count uint64) *api.Tag {
	return &api.Tag{
		Id: tag.Id, Name: tag.Name, NormalizedName: tag.Key, Count: count,
		CreatedBy: tag.CreatedBy, CreatedAtUnixMs: tag.CreatedAtUnixNs / 1e6,
	}
}
