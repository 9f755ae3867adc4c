package router

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// ListTags returns the tag with a name or synonym, if there is one; or else a page of
// those whose name has a prefix, in the order of their normalized names.
func (r *Router) ListTags(ctx context.Context, caller Caller, list *api.ListTags) (*api.Tags, error) {
	page, err := r.listTags(ctx, caller, list)
	if err != nil {
		return nil, explain(err)
	}
	return page, nil
}

func (r *Router) listTags(ctx context.Context, caller Caller, list *api.ListTags) (*api.Tags, error) {
	if err := checkPageSize(list.Limit); err != nil {
		return nil, err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	x, err := r.openIndex(ctx, caller, namespace, list.Freshness)
	if err != nil {
		return nil, err
	}
	filter, err := x.scopeFilter(ctx, list.Scopes)
	if err != nil {
		return nil, err
	}
	if list.Name == nil {
		return x.listPrefixed(ctx, filter, list)
	}
	if list.Prefix != "" {
		return nil, problem.New(problem.InvalidRequest, "give a name or a prefix, not both")
	}
	name, err := tagname.Parse(*list.Name)
	if err != nil {
		return nil, err
	}
	listed := &api.Tags{}
	if page, err := parsePage(list.Page, 0); err != nil || page.number > 1 {
		return listed, err
	}
	tag, err := r.terms.FindOne(ctx, dictionary.Key{Namespace: namespace, Text: name.Key})
	if tag != nil {
		listed.Tags, err = x.describeTags(ctx, filter, []*wire.Term{tag.Term})
	}
	return listed, err
}

func (x *index) listPrefixed(ctx context.Context, filter *wire.Expr, list *api.ListTags) (*api.Tags, error) {
	prefix, err := tagname.Prefix(list.Prefix)
	if err != nil {
		return nil, err
	}
	binding := bind(x.cluster.Known(), x.namespace, []string{"tags", prefix})
	page, err := parsePage(list.Page, binding)
	if err != nil {
		return nil, err
	}
	limit := int(cmp.Or(list.Limit, limits.DefaultPageSize))
	read := &wire.ListTags{Namespace: x.namespace, Prefix: prefix, After: string(page.position), Limit: uint32(limit) + 1}
	// With a filter, only the tags that pass it count toward a page, and any number may not.
	skip := page.skipped(uint32(limit))
	if filter == nil {
		read.Skip, skip = skip, 0
	}
	listed := &api.Tags{}
	for len(listed.Tags) <= limit {
		terms, err := x.terms.ListTags(ctx, read)
		var tags []*api.Tag
		if err == nil {
			tags, err = x.describeTags(ctx, filter, terms)
		}
		skipped := min(skip, uint64(len(tags)))
		listed.Tags, skip = append(listed.Tags, tags[skipped:]...), skip-skipped
		if err != nil || len(terms) < int(read.Limit) && len(listed.Tags) <= limit {
			return listed, err
		}
		if ctx.Err() != nil {
			return nil, problem.New(problem.Unavailable, "the scopes hide too many tags to fill a page in time; give a longer prefix")
		}
		read = &wire.ListTags{Namespace: x.namespace, Prefix: prefix, After: terms[len(terms)-1].Key, Limit: min(4*read.Limit, 4096)}
	}
	listed.Tags, listed.NextPage = listed.Tags[:limit], cursor(binding, []byte(listed.Tags[limit-1].NormalizedName))
	return listed, nil
}
