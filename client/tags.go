package client

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

// Tag is an entry of a namespace's dictionary.
type Tag struct {
	ID string
	// Name is the first spelling used.
	Name string
	// NormalizedName is what all spellings of the name have in common.
	NormalizedName string
	// Count is the number of items with the tag.
	Count     int64
	Synonyms  []string
	CreatedBy string
	CreatedAt time.Time
}

// TagQuery selects tags to list.
type TagQuery struct {
	// Prefix is what their names start with. Empty selects all.
	Prefix string
	// Scopes keeps the tags of items in these scopes, and counts only those items, as in [Query].
	Scopes Scopes
	// Limit is the page size: 20 if zero, and at most 1,000.
	Limit int
	// Page is the last [TagPage.Next].
	Page string
	// Strong and Token say which writes the counts must include, as in [Query].
	Strong bool
	Token  string
}

// TagPage is one page of tags.
type TagPage struct {
	Tags []Tag
	// Next is empty on the last page.
	Next string
}

// ReadOption says which writes a tag's count must include.
type ReadOption func(*readOptions)

type readOptions struct {
	strong bool
	token  string
}

// Strong includes every write acknowledged to any client.
func Strong() ReadOption { return func(o *readOptions) { o.strong = true } }

// After includes the write that returned token.
func After(token string) ReadOption { return func(o *readOptions) { o.token = token } }

func freshnessOf(opts []ReadOption) *api.Freshness {
	var options readOptions
	for _, opt := range opts {
		opt(&options)
	}
	return freshness(options.strong, options.token)
}

// CreateTag returns the tag with this name, and whether it had to be created.
// Attaching a name creates its tag too.
func (c *Client) CreateTag(ctx context.Context, name string, opts ...WriteOption) (tag Tag, created bool, err error) {
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_CreateTag{CreateTag: &api.CreateTag{Name: name}}}, opts)
	return tagFrom(result.GetCreatedTag().GetTag()), result.GetCreatedTag().GetCreated(), err
}

// Tag returns the tag with this id, or [ErrNotFound].
func (c *Client) Tag(ctx context.Context, id string, opts ...ReadOption) (Tag, error) {
	request := &api.GetTag{Id: id, Freshness: freshnessOf(opts)}
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_GetTag{GetTag: request}})
	return tagFrom(result.GetTag()), err
}

// TagByName returns the tag with this name in any spelling, or [ErrNotFound].
func (c *Client) TagByName(ctx context.Context, name string, opts ...ReadOption) (Tag, error) {
	page, err := c.listTags(ctx, &api.ListTags{Name: &name, Freshness: freshnessOf(opts)})
	if err != nil {
		return Tag{}, err
	}
	if len(page.Tags) == 0 {
		return Tag{}, newError(problem.NotFound, fmt.Sprintf("there is no tag named %q", name), nil)
	}
	return page.Tags[0], nil
}

// ListTags returns one page of tags.
func (c *Client) ListTags(ctx context.Context, q TagQuery) (TagPage, error) {
	return c.listTags(ctx, &api.ListTags{
		Prefix: q.Prefix, Scopes: q.Scopes.names, Limit: int64(q.Limit), Page: q.Page, Freshness: freshness(q.Strong, q.Token),
	})
}

// ListAllTags yields the tags of every page, as [Client.SearchAll] does hits.
func (c *Client) ListAllTags(ctx context.Context, q TagQuery) iter.Seq2[Tag, error] {
	return allPages(q.Page, q.Limit, func(cursor string, limit int) ([]Tag, string, error) {
		q := q
		q.Page, q.Limit = cursor, limit
		page, err := c.ListTags(ctx, q)
		return page.Tags, page.Next, err
	})
}

func (c *Client) listTags(ctx context.Context, request *api.ListTags) (TagPage, error) {
	result, err := c.do(ctx, indexRead, &api.Call{Operation: &api.Call_ListTags{ListTags: request}})
	return TagPage{Tags: convert(result.GetTags().GetTags(), tagFrom), Next: result.GetTags().GetNextPage()}, err
}

func tagFrom(m *api.Tag) Tag {
	return Tag{
		ID:             m.GetId(),
		Name:           m.GetName(),
		NormalizedName: m.GetNormalizedName(),
		Count:          int64(m.GetCount()),
		Synonyms:       m.GetSynonyms(),
		CreatedBy:      m.GetCreatedBy(),
		CreatedAt:      timeFrom(m.GetCreatedAtUnixMs()),
	}
}
