package router

import (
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
	if err != nil {
		return nil, err
	}
	reply, err := r.manage(ctx, caller, create, &wire.Manage{
		Action: wire.Manage_CREATE, User: caller.User, Name: &wire.Spelling{Name: name.Display, Key: name.Key},
	}, nil)
	if err != nil {
		return nil, err
	}
	tag := reply.Terms[0]
	if reply.Number == 1 {
		return &api.CreateTagResult{Tag: describeTag(tag, 0), Created: true}, nil
	}
	tags, err := r.countTags(ctx, caller, tag.Namespace, nil, tag)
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
	found, err := r.terms.Numbered(ctx, []uint32{term.Number(r.terms.IDSeed(), id)})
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
	// The terms may have been read after a sweep that the watermark is older than.
	if round := x.sweptRound.Load(); !x.watermark.Reached(round) {
		if x.watermark, err = x.watermarks.Await(ctx, round); err != nil {
			return nil, err
		}
	}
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
		CreatedBy: tag.CreatedBy, CreatedAtUnixMs: tag.CreatedAtUnixMs,
	}
	for _, synonym := range tag.Synonyms {
		described.Synonyms = append(described.Synonyms, synonym.Name)
	}
	return described
}
