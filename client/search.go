package client

import (
	"context"
	"iter"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
)

// Query selects the items that match all of its parts. The zero Query matches every item.
type Query struct {
	// Text is in the query language: bug AND (ui OR "dark mode") AND NOT wontfix.
	Text string
	// All, Any and None are literal tag names. A nil Any is no condition, but an
	// empty one matches nothing.
	All, Any, None []string
	// TagID is a tag that items must have. An id that names no tag is [ErrNotFound].
	TagID   string
	Service string
	// Scopes keeps the items that a viewer may see.
	Scopes Scopes

	// Limit is the page size: 20 if zero, and at most 1,000.
	Limit int
	// Page is the last [Page.Next], or a page number from 1.
	Page string
	// Count asks for [Page.Count].
	Count bool
	// Related asks for this many [Page.Related].
	Related int

	// Strong includes every write acknowledged to any client.
	Strong bool
	// Token includes the write that returned it, which another process may have made.
	Token string
}

// Scopes limits a query to the items in some scopes. The zero value is no limit.
// It is not a slice, because a viewer with no scopes often has a nil one.
type Scopes struct{ names *api.Strings }

// InScopes keeps the items in any of the named scopes, and none if there are no names.
func InScopes(names ...string) Scopes { return Scopes{&api.Strings{Values: names}} }

// Page is one page of a search.
type Page struct {
	// Items are newest first.
	Items []Hit
	// Next is empty on the last page.
	Next string
	// Count is the exact number of matches on all pages, if [Query.Count] was set.
	Count int64
	// Related are the tags most frequent among the matches on all pages.
	Related []TagCount
	// UnknownTags are the query's names that no tag has. They match nothing.
	UnknownTags []string
	// TagName is the display name of [Query.TagID].
	TagName string
}

// Hit is an item that matched.
type Hit struct {
	ID      string
	Service string
	Snippet string
}

// Search returns one page of the items that match.
func (c *Client) Search(ctx context.Context, q Query) (Page, error) {
	return c.search(ctx, q.message())
}

// Count returns the exact number of items that match. It ignores Limit, Page and Related.
func (c *Client) Count(ctx context.Context, q Query) (int64, error) {
	request := q.message()
	request.Count, request.Limit, request.Page, request.Related = true, new(int64), "", 0
	page, err := c.search(ctx, request)
	return page.Count, err
}

// SearchAll yields every match from q.Page on, fetching pages as the loop needs
// them. An error is yielded once, and ends the loop. Unless ctx has a deadline,
// each page gets the default one.
func (c *Client) SearchAll(ctx context.Context, q Query) iter.Seq2[Hit, error] {
	q.Count, q.Related = false, 0
	return allPages(q.Page, q.Limit, func(cursor string, limit int) ([]Hit, string, error) {
		q := q
		q.Page, q.Limit = cursor, limit
		page, err := c.Search(ctx, q)
		return page.Items, page.Next, err
	})
}

// allPages yields the elements of page first and of those after it.
func allPages[T any](first string, limit int, fetch func(cursor string, limit int) ([]T, string, error)) iter.Seq2[T, error] {
	// With a page number, a larger page would move the starting point.
	if limit == 0 && first == "" {
		limit = limits.PageSize
	}
	return func(yield func(T, error) bool) {
		for cursor := first; ; {
			elements, next, err := fetch(cursor, limit)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, element := range elements {
				if !yield(element, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			cursor = next
		}
	}
}

func (q Query) message() *api.Search {
	m := &api.Search{
		Q:         q.Text,
		All:       q.All,
		Any:       optionalList(q.Any),
		None:      q.None,
		Service:   q.Service,
		Scopes:    q.Scopes.names,
		Page:      q.Page,
		Count:     q.Count,
		Related:   int64(q.Related),
		Freshness: freshness(q.Strong, q.Token),
	}
	if q.TagID != "" {
		m.TagId = new(q.TagID)
	}
	if q.Limit != 0 {
		m.Limit = new(int64(q.Limit))
	}
	return m
}

func freshness(strong bool, token string) *api.Freshness {
	if !strong && token == "" {
		return nil
	}
	return &api.Freshness{Strong: strong, Token: token}
}

func (c *Client) search(ctx context.Context, request *api.Search) (Page, error) {
	var result api.Result
	err := c.doInto(ctx, indexRead, &api.Call{Operation: &api.Call_Search{Search: request}}, &result)
	found := result.GetFound()
	return Page{
		Items:       api.UnpackHits(found, hitFrom),
		Next:        found.GetNextPage(),
		Count:       int64(found.GetCount()),
		Related:     convert(found.GetRelated(), tagCountFrom),
		UnknownTags: found.GetUnknownTags(),
		TagName:     found.GetTagName(),
	}, err
}

func hitFrom(m api.Hit) Hit { return Hit{ID: m.ContentID, Service: m.Service, Snippet: m.Snippet} }
