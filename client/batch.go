package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

// BatchItem is one [Client.Put] in a batch.
type BatchItem struct {
	ID string
	Fields
	// When not nil, these act as the options of the same names.
	IfVersion     *uint64
	SourceVersion *uint64
}

// BatchResult is the result of a batch.
type BatchResult struct {
	// Entries has one element for each item, in the same order.
	Entries []BatchEntry
	// Token makes a search by any client include the whole batch.
	Token string
}

// BatchEntry is what became of one item of a batch.
type BatchEntry struct {
	ID string
	// Applied is false if the write failed, or was ignored for its source version.
	Applied bool
	// Err is nil or an [*Error].
	Err error
}

// Batch writes up to 10,000 items, creating new ones in the order given. Each
// succeeds or fails alone, so check [BatchEntry.Err] as well as the error.
func (c *Client) Batch(ctx context.Context, items []BatchItem, opts ...WriteOption) (BatchResult, error) {
	batch := &api.Batch{Items: convert(items, func(item BatchItem) *api.ItemWrite {
		m := item.message(item.ID)
		m.IfVersion, m.SourceVersion = item.IfVersion, item.SourceVersion
		return m
	})}
	result, err := c.writeUnversioned(ctx, &api.Call{Operation: &api.Call_WriteBatch{WriteBatch: batch}}, opts)
	entries := convert(result.GetBatch().GetResults(), func(m *api.BatchResult_Entry) BatchEntry {
		entry := BatchEntry{ID: m.ContentId, Applied: m.Applied}
		if m.Error != nil {
			entry.Err = errorFrom(m.Error)
		}
		return entry
	})
	return BatchResult{Entries: entries, Token: result.GetBatch().GetToken()}, err
}
