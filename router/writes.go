package router

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
)

// WriteItem changes one item, atomically.
func (r *Router) WriteItem(ctx context.Context, caller Caller, write *api.ItemWrite) (*api.WriteResult, error) {
	c := parseChange(write)
	if err := cmp.Or(checkWriter(caller), c.invalid); err != nil {
		return nil, err
	}
	if write.RemoveTagId != nil {
		tag, err := r.findTag(ctx, caller, *write.RemoveTagId)
		if err != nil {
			return nil, explain(err)
		}
		c.remove = append(c.remove, tagname.Name{Key: tag.Key})
	}
	w, err := r.newWriter(ctx, caller, write)
	if err != nil {
		return nil, err
	}
	w.wantRecords = true
	if err := w.write(ctx, []*change{c}); err != nil {
		return nil, err
	}
	if err := c.refusal(); err != nil {
		return nil, err
	}
	item, stored, err := r.describe(ctx, write.ContentId, c.result.Record)
	if err != nil {
		return nil, explainWrite(err, true)
	}
	result := &api.WriteResult{Item: item, Token: w.encodeToken(), Applied: c.applied()}
	for i, tag := range stored.Tags {
		if len(write.Add) > 0 && tag.Term == c.edit.Add[0] {
			result.Added = item.Tags[i]
		}
	}
	return result, nil
}

// WriteBatch changes many items, each atomically, and creates the new ones in the
// order given. A write that is refused does not stop the others.
func (r *Router) WriteBatch(ctx context.Context, caller Caller, batch *api.Batch) (*api.BatchResult, error) {
	if err := cmp.Or(checkWriter(caller), checkBatchSize(len(batch.Items))); err != nil {
		return nil, err
	}
	changes := make([]*change, len(batch.Items))
	for i, write := range batch.Items {
		if changes[i] = parseChange(write); write.RemoveTagId != nil {
			changes[i].invalid = problem.New(problem.InvalidRequest, "a batch removes tags by name, not by id")
		}
	}
	w, err := r.newWriter(ctx, caller, batch)
	if err != nil {
		return nil, err
	}
	if err := w.write(ctx, changes); err != nil {
		return nil, err
	}
	result := &api.BatchResult{Token: w.encodeToken(), Results: make([]*api.BatchResult_Entry, len(changes))}
	for i, c := range changes {
		result.Results[i] = &api.BatchResult_Entry{ContentId: c.edit.Id, Applied: c.applied()}
		if err := c.refusal(); err != nil {
			result.Results[i].Error = problem.From(err).Message()
		}
	}
	return result, nil
}
