package router

import (
	"context"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
)

// GetItem returns an item as of its latest write. An unknown id is an item that does not exist.
func (r *Router) GetItem(ctx context.Context, caller Caller, get *api.GetItem) (*api.Item, error) {
	item, err := r.readItem(ctx, caller, get.ContentId, nil)
	return item, explain(err)
}

// GetItems is GetItem for each of many ids.
func (r *Router) GetItems(ctx context.Context, caller Caller, get *api.GetItems) (*api.Items, error) {
	if err := checkBatchSize(len(get.ContentIds)); err != nil {
		return nil, err
	}
	records, err := r.readRecords(ctx, caller, get.ContentIds)
	if err != nil {
		return nil, explain(err)
	}
	items := &api.Items{Items: make([]*api.Item, len(records))}
	bytes := 0
	for i, encoded := range records {
		if items.Items[i], err = r.describe(ctx, get.ContentIds[i], encoded, nil); err != nil {
			return nil, explain(err)
		}
		// Ten thousand ids can stand for gigabytes of names.
		if bytes += items.Items[i].SizeVT(); bytes > limits.AnswerBytes {
			return nil, problem.New(problem.TooLarge, "the answer is larger than the limit of %d MiB. Ask for fewer items", limits.AnswerBytes>>20)
		}
	}
	return items, nil
}

// GetTagging says who attached a tag to an item, and when.
func (r *Router) GetTagging(ctx context.Context, caller Caller, get *api.GetTagging) (*api.Tagging, error) {
	var stored record.Record
	_, err := r.readItem(ctx, caller, get.ContentId, &stored)
	if err != nil {
		return nil, explain(err)
	}
	tag, err := r.findTag(ctx, caller, get.TagId)
	if err != nil {
		return nil, explain(err)
	}
	for _, tagging := range stored.Tags {
		if tagging.Term == tag.Number {
			return &api.Tagging{ContentId: get.ContentId, Tag: tag.Ref(), User: tagging.User, AtUnixMs: tagging.AtUnixMs}, nil
		}
	}
	return nil, problem.New(problem.NotFound, "item %q does not have the tag %q", get.ContentId, tag.Name)
}

func (r *Router) readItem(ctx context.Context, caller Caller, id string, stored *record.Record) (*api.Item, error) {
	records, err := r.readRecords(ctx, caller, []string{id})
	if err != nil {
		return nil, err
	}
	return r.describe(ctx, id, records[0], stored)
}

// readRecords returns the encoded record of each id.
func (r *Router) readRecords(ctx context.Context, caller Caller, ids []string) ([][]byte, error) {
	for _, id := range ids {
		if err := checkItemID(id); err != nil {
			return nil, err
		}
	}
	records := make([][]byte, len(ids))
	namespace, err := r.namespace(ctx, caller)
	if namespace == 0 {
		return records, err
	}
	slotOf := func(i int) place.Slot { return place.Item(namespace, ids[i]) }
	return records, r.cluster.Scatter(ctx, cluster.Waiting, len(ids), slotOf, func(group uint32, keys []int) error {
		read := newReading(group, 0)
		defer read.release()
		read.items.Namespace, read.items.Ids = namespace, appendPicked(read.items.Ids, ids, keys)
		err := read.readItems(ctx, r.cluster)
		for i, row := range read.Rows {
			records[keys[i]] = row
		}
		return err
	})
}

var spareRecords = sync.Pool{New: func() any { return new(record.Record) }}

// describe decodes a record, into stored unless that is nil, and gives its terms their names. The tags are as a sweep would leave them.
func (r *Router) describe(ctx context.Context, id string, encoded []byte, stored *record.Record) (*api.Item, error) {
	if stored == nil {
		stored = spareRecords.Get().(*record.Record)
		defer spareRecords.Put(stored)
	}
	if err := stored.Decode(encoded); err != nil {
		return nil, err
	}
	numbers := append(make([]uint32, 0, 16), stored.Service, stored.Scope)
	for _, tag := range stored.Tags {
		numbers = append(numbers, tag.Term)
	}
	terms, err := r.terms.Numbered(ctx, numbers)
	if err != nil {
		return nil, err
	}
	shown, merged, packed := stored.Tags[:0], false, make([]byte, 0, 1024)
	for i, tag := range terms[2:] {
		tagging := stored.Tags[i]
		merged = merged || tag.GetNumber() != tagging.Term
		if tag == nil || merged && slices.ContainsFunc(shown, func(other record.Tagging) bool { return other.Term == tag.Number }) {
			continue
		}
		tagging.Term = tag.Number
		shown, packed = append(shown, tagging), append(packed, tag.Packed...)
	}
	stored.Tags = shown
	return &api.Item{
		ContentId: id, Exists: stored.Exists, Version: stored.Version, Snippet: stored.Snippet,
		Service: terms[0].GetKey(), Scope: terms[1].GetKey(), PackedTags: append([]byte(nil), packed...), TagCount: uint32(len(shown)),
	}, nil
}
