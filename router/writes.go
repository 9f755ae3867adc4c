package router

import (
	"cmp"
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/router/dictionary"
)

// WriteItem changes one item, atomically.
func (r *Router) WriteItem(ctx context.Context, caller Caller, write *api.ItemWrite) (*api.WriteResult, error) {
	c := parseChange(write)
	defer c.release()
	if err := cmp.Or(checkWriter(caller), c.invalid); err != nil {
		return nil, err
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
	item, err := r.describe(ctx, write.ContentId, c.result.Record, nil)
	var added []*dictionary.Entry
	if err == nil && c.applied() {
		added, err = r.terms.Numbered(ctx, []uint32{uint32(c.result.Found)})
	}
	if err != nil {
		return nil, explainWrite(err, true)
	}
	result := &api.WriteResult{Item: item, Token: w.encodeToken(), Applied: c.applied()}
	if len(added) > 0 && added[0] != nil {
		result.Added = added[0].Ref()
	} else if c.applied() && len(c.add) > 0 { // the tag has been deleted since
		result.Added = &api.TagRef{Id: term.ID(r.terms.IDSeed(), uint32(c.result.Found)), Name: c.add[0].Display}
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
		changes[i] = parseChange(write)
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
