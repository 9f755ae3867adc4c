// Package rows keeps the state of a node's replicas in one Pebble database that
// has no write-ahead log: the Raft logs are the only one.
//
// Each replica has a Space, the keys that start with its group's id. A Store
// adds write-back caching to a space: changed rows stay in memory until a
// checkpoint writes them, atomically with the index of the last entry applied.
// Pebble therefore always holds the state as of some log entry, and the log
// replays the rest.
//
// A replica that cannot read its own rows cannot go on, nor answer without
// diverging from the others, so a failed read panics: see disk.Catch.
package rows

import (
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/pace"
)

// DB is the database that a node's replicas share.
type DB struct {
	// Alarm is raised when a file is damaged, or cannot be written. The node must then stop.
	Alarm *disk.Alarm

	pebble    *pebble.DB
	closer    io.Closer
	options   *pebble.Options
	merges    Merges
	budget    budget
	tickets   tickets
	pacer     pace.Pacer
	sublevels atomic.Int32 // of Pebble's first level, after the last checkpoint

	scratchDir   string
	scratchFiles atomic.Uint64
}

// The shares of the memory budget, in percent. The rest is for the logs, requests in
// progress, the router's caches, and garbage that has yet to be collected.
const tableShare, packedShare, blockCacheShare = 44, 20, 4

// Open opens or creates the database in dir, for a process with a budget of memoryBytes.
func Open(fs vfs.FS, dir string, memoryBytes int64, merges Merges, logger *slog.Logger) (*DB, error) {
	db := &DB{Alarm: disk.NewAlarm(), merges: merges, scratchDir: fs.PathJoin(dir, "scratch")}
	options := &pebble.Options{
		FS:                 pacedFS{fs, db},
		FormatMajorVersion: pebble.FormatTableFormatV6,
		Merger:             merges.Merger(),
		DisableWAL:         true,
		CacheSize:          memoryBytes * blockCacheShare / 100,
		// Checkpoints arrive as large tables that span a whole group.
		LBaseMaxBytes:         512 << 20,
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 100,
	}
	options.TargetFileSizes[0] = 16 << 20
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.EnsureDefaults()
	opened, err := disk.Open(dir, options, db.Alarm, logger.With("store", "state"))
	if err != nil {
		return nil, err
	}
	db.pebble, db.closer, db.options, db.budget.owed = opened.DB, opened, options, new(atomic.Int64)
	db.budget.limit, db.budget.packedLimit = memoryBytes*tableShare/100, memoryBytes*packedShare/100
	if err := errors.Join(fs.RemoveAll(db.scratchDir), fs.MkdirAll(db.scratchDir, 0o700)); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return db, nil
}

// Yield makes cached rows leave as many bytes of their budget unused as owed says. Call it before the first Store.
func (db *DB) Yield(owed *atomic.Int64) { db.budget.owed = owed }

// Groups lists the groups that have rows.
func (db *DB) Groups() (groups []uint32) {
	keys, err := db.pebble.NewIter(nil)
	Must(err)
	for valid := keys.First(); valid; valid = keys.SeekGE(binary.BigEndian.AppendUint32(nil, groups[len(groups)-1]+1)) {
		groups = append(groups, binary.BigEndian.Uint32(keys.Key()))
	}
	Must(keys.Close())
	return groups
}

// Close closes the database. What no checkpoint has written is left to the logs.
func (db *DB) Close() error {
	db.tickets.trim(0)
	return db.closer.Close()
}

// Must panics if reading or decoding a row failed.
func Must(err error) {
	if err != nil {
		panic(disk.Unreadable{Cause: err})
	}
}
