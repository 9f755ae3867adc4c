package client

import (
	"context"
	"fmt"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

// Item is something that is tagged. Reads of an item are always current.
type Item struct {
	ID      string
	Service string
	// Scope is a visibility label, such as a project. See [Query.Scopes].
	Scope   string
	Snippet string
	// Version rises with each change. See [IfVersion].
	Version uint64
	// Tags are in the order attached.
	Tags []TagRef
	// Exists is false for an id that was never written, or was deleted.
	Exists bool
}

// TagRef is a tag's id and display name.
type TagRef struct {
	ID   string
	Name string
}

// Tagging says who attached a tag to an item, and when.
type Tagging struct {
	ItemID string
	Tag    TagRef
	User   string
	// At is zero if the tagging was imported without a time.
	At time.Time
}

// Tags returns an item's tags in the order attached. An unknown item has none.
func (c *Client) Tags(ctx context.Context, id string) ([]TagRef, error) {
	item, err := c.getItem(ctx, id)
	return item.Tags, err
}

// Item returns an item, or [ErrNotFound].
func (c *Client) Item(ctx context.Context, id string) (Item, error) {
	item, err := c.getItem(ctx, id)
	if err == nil && !item.Exists {
		return Item{}, newError(problem.NotFound, fmt.Sprintf("there is no item %q", id), nil)
	}
	return item, err
}

func (c *Client) getItem(ctx context.Context, id string) (Item, error) {
	var result api.Result
	err := c.doInto(ctx, recordRead, &api.Call{Operation: &api.Call_GetItem{GetItem: &api.GetItem{ContentId: id}}}, &result)
	return itemFrom(result.GetItem()), err
}

// Items returns one item for each id, in the same order. Check [Item.Exists].
func (c *Client) Items(ctx context.Context, ids []string) ([]Item, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_GetItems{GetItems: &api.GetItems{ContentIds: ids}}})
	return convert(result.GetItems().GetItems(), itemFrom), err
}

// Tagging returns how an item got a tag, or [ErrNotFound] if it does not have it.
func (c *Client) Tagging(ctx context.Context, id, tagID string) (Tagging, error) {
	request := &api.GetTagging{ContentId: id, TagId: tagID}
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_GetTagging{GetTagging: request}})
	m := result.GetTagging()
	return Tagging{ItemID: m.GetContentId(), Tag: tagRefFrom(m.GetTag()), User: m.GetUser(), At: timeFrom(m.GetAtUnixMs())}, err
}

func itemFrom(m *api.Item) Item {
	return Item{
		ID:      m.GetContentId(),
		Service: m.GetService(),
		Scope:   m.GetScope(),
		Snippet: m.GetSnippet(),
		Version: m.GetVersion(),
		Tags:    api.UnpackTags(m, func(id, name string) TagRef { return TagRef{id, name} }),
		Exists:  m.GetExists(),
	}
}

func tagRefFrom(m *api.TagRef) TagRef { return TagRef{ID: m.GetId(), Name: m.GetName()} }
