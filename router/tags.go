package router

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/api"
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
		created, err := r.terms.Create(ctx, []*wire.Term{wanted}, caller.User)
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

// findTag returns the tag with an id, if it is in the caller's namespace.
func (r *Router) findTag(ctx context.Context, caller Caller, id string) (*dictionary.Entry, error) {
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	return r.tagWithID(ctx, namespace, id)
}

func (r *Router) tagWithID(ctx context.Context, namespace uint32, id string) (*dictionary.Entry, error) {
	found, err := r.terms.Numbered(ctx, []uint32{term.Number(r.cluster.Known().GetCluster(), id)})
	if err != nil {
		return nil, err
	}
	if tag := found[0]; tag != nil && tag.Kind == wire.Term_TAG && tag.Namespace == namespace {
		return tag, nil
	}
	return nil, term.NotFound(id)
}

// countTags describes tags, with their counts.
func (r *Router) countTags(ctx context.Context, caller Caller, namespace uint32, freshness *api.Freshness, terms ...*wire.Term) ([]*api.Tag, error) {
	x, err := r.openIndex(ctx, caller, namespace, freshness)
	if err != nil {
		return nil, err
	}
	return x.describeTags(ctx, nil, terms)
}

// describeTags counts tags over the items that match filter. With one, it leaves out those on no such item.
func (x *index) describeTags(ctx context.Context, filter *wire.Expr, terms []*wire.Term) (tags []*api.Tag, err error) {
	counts, err := x.countWithin(ctx, filter, terms)
	for i, count := range counts {
		if filter == nil || count > 0 {
			tags = append(tags, describeTag(terms[i], count))
		}
	}
	return tags, err
}

func describeTag(tag *wire.Term, count uint64) *api.Tag {
	described := &api.Tag{
		Id: tag.Id, Name: tag.Name, NormalizedName: tag.Key, Count: count,
		CreatedBy: tag.CreatedBy, CreatedAtUnixMs: tag.CreatedAtUnixNs / 1e6,
	}
	for _, synonym := range tag.Synonyms {
		described.Synonyms = append(described.Synonyms, synonym.Name)
	}
	return described
}
