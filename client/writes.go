package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

// Written is the result of a write to one item.
type Written struct {
	// Item is the item after the write.
	Item Item
	// Token makes a search by any client include this write. See [Query.Token].
	Token string
	// Applied is false if the write was ignored for its [SourceVersion].
	Applied bool
}

// Fields are the parts of an item to set. A nil field stays as it is.
type Fields struct {
	Service *string
	Scope   *string
	Snippet *string
	// Tags replaces the item's tags. An empty, non-nil list removes them all.
	Tags []string
}

// WriteOption qualifies a write.
type WriteOption func(*writeOptions)

type writeOptions struct {
	ifVersion      *uint64
	sourceVersion  *uint64
	idempotencyKey string
}

// IfVersion makes a write to one item fail with [ErrVersionConflict] unless the
// item is at this version. An id that was never written is at version 0.
func IfVersion(version uint64) WriteOption {
	return func(o *writeOptions) { o.ifVersion = &version }
}

// SourceVersion gives [Client.Put] or [Client.Delete] the caller's own counter
// for the item. A write older than the last is ignored, even after a deletion.
func SourceVersion(version uint64) WriteOption {
	return func(o *writeOptions) { o.sourceVersion = &version }
}

// IdempotencyKey makes a write safe to repeat for 24 hours, from any process: a
// replay changes nothing and returns the first answer. The client's own retries need no key.
func IdempotencyKey(key string) WriteOption {
	return func(o *writeOptions) { o.idempotencyKey = key }
}

func collect(opts []WriteOption) writeOptions {
	if len(opts) == 0 {
		return writeOptions{} // without the allocation below
	}
	var options writeOptions
	for _, opt := range opts {
		opt(&options)
	}
	return options
}

// Attach adds tags to an item, creating the item and the tags as needed.
func (c *Client) Attach(ctx context.Context, id string, names []string, opts ...WriteOption) (Written, error) {
	return c.Edit(ctx, id, names, nil, opts...)
}

// Detach removes tags from an item. Names that it does not have are ignored.
func (c *Client) Detach(ctx context.Context, id string, names []string, opts ...WriteOption) (Written, error) {
	return c.Edit(ctx, id, nil, names, opts...)
}

// DetachByID removes one tag from an item. An id that names no tag is [ErrNotFound].
func (c *Client) DetachByID(ctx context.Context, id, tagID string, opts ...WriteOption) (Written, error) {
	return c.writeItem(ctx, &api.ItemWrite{ContentId: id, RemoveTagId: &tagID}, opts)
}

// Edit adds and removes tags in one atomic change.
func (c *Client) Edit(ctx context.Context, id string, add, remove []string, opts ...WriteOption) (Written, error) {
	return c.writeItem(ctx, &api.ItemWrite{ContentId: id, Add: add, Remove: remove}, opts)
}

// SetTags makes names the item's only tags.
func (c *Client) SetTags(ctx context.Context, id string, names []string, opts ...WriteOption) (Written, error) {
	return c.writeItem(ctx, &api.ItemWrite{ContentId: id, Replace: &api.Strings{Values: names}}, opts)
}

// Put sets the given fields of an item, creating it as needed.
func (c *Client) Put(ctx context.Context, id string, fields Fields, opts ...WriteOption) (Written, error) {
	return c.writeItem(ctx, fields.message(id), opts)
}

// Delete removes an item.
func (c *Client) Delete(ctx context.Context, id string, opts ...WriteOption) (Written, error) {
	return c.writeItem(ctx, &api.ItemWrite{ContentId: id, Delete: true}, opts)
}

func (f Fields) message(id string) *api.ItemWrite {
	return &api.ItemWrite{ContentId: id, Create: true, Service: f.Service, Scope: f.Scope, Snippet: f.Snippet, Replace: optionalList(f.Tags)}
}

func (c *Client) writeItem(ctx context.Context, m *api.ItemWrite, opts []WriteOption) (Written, error) {
	options := collect(opts)
	m.IfVersion, m.SourceVersion = options.ifVersion, options.sourceVersion
	var result api.Result
	err := c.doInto(ctx, write, &api.Call{IdempotencyKey: options.idempotencyKey, Operation: &api.Call_WriteItem{WriteItem: m}}, &result)
	written := result.GetWritten()
	return Written{Item: itemFrom(written.GetItem()), Token: written.GetToken(), Applied: written.GetApplied()}, err
}

// writeUnversioned sends a write that is not about one item, and so has no version to compare.
func (c *Client) writeUnversioned(ctx context.Context, call *api.Call, opts []WriteOption) (*api.Result, error) {
	options := collect(opts)
	if options.ifVersion != nil || options.sourceVersion != nil {
		return nil, newError(problem.InvalidRequest, "IfVersion and SourceVersion apply to one item; in a batch, set them on each BatchItem", nil)
	}
	call.IdempotencyKey = options.idempotencyKey
	return c.do(ctx, write, call)
}
