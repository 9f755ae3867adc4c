package entry

import (
	"bytes"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// BackUp adds a stored entry to a page.
func BackUp(page *wire.BackupSlot, rowKey, value []byte) error {
	page.Entries = append(page.Entries, &wire.BackupSlot_Entry{Key: bytes.Clone(rowKey[rows.KindBytes:]), Value: bytes.Clone(value)})
	return nil
}

// Restore stores those of a page's entries that the slot lacks.
func (e *Entries) Restore(page *wire.BackupSlot) {
	for _, row := range page.Entries {
		if slot := place.Slot(page.Slot); len(e.Get(slot, row.Key)) == 0 {
			e.Set(slot, row.Key, row.Value)
		}
	}
}
