package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk"
)

// Store holds the logs, votes and snapshot records of all of a node's groups
// in one synced Pebble, so that groups writing together share an fsync.
type Store struct {
	db       *disk.DB
	fs       vfs.FS
	spoolDir string

	spoolsCreated                 atomic.Uint64
	writesStarted, writesFinished atomic.Uint64

	// Alarm makes every replica on the store stop and call its Fatal.
	Alarm *disk.Alarm

	mu     sync.Mutex
	inUse  map[uint32]bool
	closed bool
}

const pebbleDir = "log"

// CheckStoreExists fails unless dir holds a store. OpenStore would start an empty one, which has no votes.
func CheckStoreExists(fs vfs.FS, dir string) error {
	return disk.CheckExists(fs, fs.PathJoin(dir, pebbleDir))
}

// OpenStore opens or creates the store in dir. All file access goes through fs.
func OpenStore(fs vfs.FS, dir string, logger *slog.Logger) (*Store, error) {
	s := &Store{
		fs:       fs,
		spoolDir: fs.PathJoin(dir, "snapshots"),
		Alarm:    disk.NewAlarm(),
		inUse:    map[uint32]bool{},
	}
	err := s.Alarm.Unless(func() (err error) {
		if s.db, err = disk.Open(fs.PathJoin(dir, pebbleDir), s.pebbleOptions(), s.Alarm, orDiscard(logger).With("store", "log")); err != nil {
			return err
		}
		if err := errors.Join(fs.MkdirAll(s.spoolDir, 0o750), disk.SyncDir(fs, dir)); err != nil {
			return errors.Join(err, s.db.Close())
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("open raft log in %s: %w", dir, err)
	}
	return s, nil
}

// pebbleOptions suits data that is appended, rarely read and soon deleted.
func (s *Store) pebbleOptions() *pebble.Options {
	opts := &pebble.Options{
		FS:                          s.fs,
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   32 << 20, // memtables included
		MemTableSize:                8 << 20,
		MemTableStopWritesThreshold: 16, // one huge entry must not stall the next
		L0CompactionThreshold:       1,  // tombstones drop whole tables only below L0
		L0StopWritesThreshold:       1000,
		LBaseMaxBytes:               1 << 30,
	}
	opts.TargetFileSizes[0] = 16 << 20
	opts.Experimental.SpanPolicyFunc = splitByGroup
	opts.Experimental.ReadSamplingMultiplier = -1
	for i := range opts.Levels {
		opts.Levels[i].BlockSize = 32 << 10
		opts.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	}
	return opts
}

// Close closes the store, after its replicas. A store whose disk has failed
// is left as it is, and Close returns that failure.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	if len(s.inUse) > 0 {
		return fmt.Errorf("close raft log: %d replicas are still open", len(s.inUse))
	}
	s.closed = true
	return s.Alarm.Unless(s.db.Close)
}

// Groups lists, in order, the groups that have Raft state here.
func (s *Store) Groups() ([]uint32, error) {
	iter, err := s.db.NewIter(nil)
	if err != nil {
		return nil, fmt.Errorf("list groups: %w", err)
	}
	var groups []uint32
	for iter.First(); iter.Valid(); iter.SeekGE(groupEnd(iter.Key()[0], groupOfKey(iter.Key()))) {
		groups = append(groups, groupOfKey(iter.Key()))
	}
	if err := iter.Close(); err != nil {
		return nil, fmt.Errorf("list groups: %w", err)
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}

// Drop forgets a closed replica. That includes its vote, so the replica must
// first have been removed from its group.
func (s *Store) Drop(group uint32) error {
	if err := s.acquire(group); err != nil {
		return err
	}
	defer s.release(group)
	return s.Alarm.Unless(func() error {
		s.write(pebble.Sync, func(b *pebble.Batch) error {
			return errors.Join(
				b.DeleteRange(entryKey(group, 0), groupEnd(kindEntry, group), nil),
				b.Delete(groupKey(kindSnapshot, group), nil),
				b.Delete(groupKey(kindVote, group), nil))
		})
		return s.removeSpools(group, "")
	})
}

func (s *Store) acquire(group uint32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("the raft log is closed")
	}
	if s.inUse[group] {
		return fmt.Errorf("group %d is open", group)
	}
	s.inUse[group] = true
	return nil
}

func (s *Store) release(group uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inUse, group)
}

// get returns a copy of the key's value, or nil if there is none.
func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return bytes.Clone(value), closer.Close()
}

// write commits one atomic batch. If it cannot, it never returns.
func (s *Store) write(opts *pebble.WriteOptions, fill func(*pebble.Batch) error) {
	if err := s.Alarm.Err(); err != nil {
		s.Alarm.Park(err)
	}
	s.writesStarted.Add(1)
	batch := s.db.NewBatch()
	err := fill(batch)
	if err == nil {
		err = batch.Commit(opts)
	}
	if err = errors.Join(err, batch.Close()); err != nil {
		s.Alarm.Park(err)
	}
	s.writesFinished.Add(1)
}
