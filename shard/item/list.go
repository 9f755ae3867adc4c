package item

import (
	"bytes"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// Range returns the keys of a namespace's items in a slot.
func Range(list *wire.ListItems) (start, end []byte) {
	slot := place.Slot(list.Slot)
	return rows.AppendKey(nil, slot, rows.Item, list.Namespace), rows.AppendKey(nil, slot, rows.Item, list.Namespace+1)
}

// List returns the first ids in a view of their Range.
func List(view *rows.View, list *wire.ListItems) (ids [][]byte) {
	start, end := Range(list)
	for key := range view.Rows(start, end) {
		if len(ids) == int(list.Limit) {
			break
		}
		ids = append(ids, bytes.Clone(key[len(start):]))
	}
	return ids
}
