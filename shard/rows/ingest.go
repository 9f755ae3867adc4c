package rows

import (
	"context"
	"strconv"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const ingestedTableBytes = 32 << 20

// ingestion writes rows, given in key order, to table files and hands those to
// Pebble in one atomic step. A batch would be as atomic, but would hold a second
// copy of every row in memory.
type ingestion struct {
	db         *DB
	paths      []string
	table      *sstable.Writer
	tableBytes int
}

func (db *DB) newIngestion() *ingestion { return &ingestion{db: db} }

// add stores or amends a row, or deletes it if value is empty.
func (in *ingestion) add(key, value []byte) error {
	if in.table == nil || in.tableBytes >= ingestedTableBytes {
		if err := in.nextTable(); err != nil {
			return err
		}
	}
	in.tableBytes += len(key) + len(value)
	switch {
	case len(value) == 0:
		return in.table.Delete(key)
	case in.db.merges.of(key[groupBytes:]).amends(value):
		return in.table.Merge(key, value)
	default:
		return in.table.Set(key, value)
	}
}

func (in *ingestion) nextTable() error {
	if err := in.closeTable(); err != nil {
		return err
	}
	fs := in.db.options.FS
	path := fs.PathJoin(in.db.scratchDir, strconv.FormatUint(in.db.scratchFiles.Add(1), 10))
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	in.paths = append(in.paths, path)
	// Written out as it grows: one large sync at the end would stall the log's small ones.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: in.db.options.BytesPerSync})
	in.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file),
		in.db.options.MakeWriterOptions(0, in.db.pebble.TableFormat()))
	return nil
}

func (in *ingestion) closeTable() error {
	table := in.table
	in.table, in.tableBytes = nil, 0
	if table == nil {
		return nil
	}
	return table.Close()
}

// commit makes the rows visible and durable. They replace all rows in replaced, if it is given.
func (in *ingestion) commit(replaced *pebble.KeyRange) error {
	if err := in.closeTable(); err != nil {
		return err
	}
	var err error
	switch ctx := context.Background(); {
	case replaced == nil:
		err = in.db.pebble.Ingest(ctx, in.paths)
	case len(in.paths) == 0:
		err = in.db.pebble.Excise(ctx, *replaced)
	default:
		_, err = in.db.pebble.IngestAndExcise(ctx, in.paths, nil, nil, *replaced)
	}
	if err != nil {
		return err
	}
	in.paths = nil // Pebble has taken the files
	// With no write-ahead log, tables that were queued behind a memtable are not durable yet.
	return in.db.pebble.Flush()
}

// discard removes what commit did not use. Files that resist are removed at the next Open.
func (in *ingestion) discard() {
	_ = in.closeTable()
	for _, path := range in.paths {
		_ = in.db.options.FS.Remove(path)
	}
}
