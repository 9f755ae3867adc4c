package catalog

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// Backup is the catalog at one moment. Pages read at different moments could show
// two tags with one name, or a merged tag beside the one that it became.
type Backup struct {
	End  *wire.BackupEnd
	view *rows.View
}

// OpenBackup returns the catalog as it is now. The database cannot close before it does.
func (c *Catalog) OpenBackup() *Backup {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	end := &wire.BackupEnd{
		IdSeed: c.idSeed(c.Space), DictionaryVersion: c.version(c.Space), Keys: c.keyTable(c.Space),
		LastTerm: decodeNumber(c.Get(c.key(termCounterRow))), LastJob: decodeNumber(c.Get(c.key(jobCounterRow))),
	}
	for _, data := range c.Scan(c.key(jobRow), c.key(jobRow+1)) {
		job := &wire.Job{}
		if rows.Must(job.UnmarshalVT(data)); backup.Holds(job) {
			end.Jobs = append(end.Jobs, job)
		}
	}
	return &Backup{End: end, view: c.View([]byte{0}, []byte{math.MaxUint8})}
}

// Close releases the view.
func (b *Backup) Close() { b.view.Close() }

// Page returns the rows from a position, and the next position if there are more.
func (b *Backup) Page(from []byte) (page *wire.BackupCatalog, next []byte) {
	page, room := &wire.BackupCatalog{}, backup.PageBytes
	for _, kind := range [...]byte{ordinalCounterRow, termRow, receiptRow} {
		start := slices.MaxFunc([][]byte{from, {kind}}, bytes.Compare)
		for key, value := range b.view.Rows(start, []byte{kind + 1}) {
			if room <= 0 {
				return page, bytes.Clone(key)
			}
			room -= len(key) + len(value)
			addRow(page, key, value)
		}
	}
	return page, nil
}

func addRow(page *wire.BackupCatalog, key, value []byte) {
	switch number := binary.BigEndian.Uint32(key[1:]); key[0] {
	case ordinalCounterRow:
		page.Counters = append(page.Counters, &wire.BackupCatalog_Counter{Namespace: number, LastOrdinal: decodeNumber(value)})
	case termRow:
		t := &wire.Term{}
		if rows.Must(t.UnmarshalVT(value)); t.MergedInto == 0 {
			page.Terms = append(page.Terms, t)
		}
	case receiptRow:
		page.Receipts = append(page.Receipts, &wire.BackupCatalog_Receipt{Day: number, Request: bytes.Clone(key[1+4:]), Reply: bytes.Clone(value)})
	}
}
