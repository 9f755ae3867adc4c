package item

import (
	"bytes"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// BackUp adds a stored item to a page.
func BackUp(page *wire.BackupSlot, key, stored []byte) error {
	const idStart = rows.KindBytes + 4
	if len(key) <= idStart {
		return codec.ErrMalformed
	}
	page.Items = append(page.Items, &wire.BackupSlot_Item{Namespace: rows.KeyNumber(key, 0), Id: string(key[idStart:]), Record: bytes.Clone(stored)})
	return nil
}

// Restore stores those of a checked page's items that have no record, and queues their cards.
func (s *Items) Restore(page *wire.BackupSlot) {
	for _, row := range page.Items {
		if k := keyOf(row.Namespace, row.Id); len(s.records.Glance(place.Slot(page.Slot), k)) == 0 {
			rows.Must(s.scratch.item.Decode(row.Record))
			s.store(place.Slot(page.Slot), k, &record.Record{})
		}
	}
}
