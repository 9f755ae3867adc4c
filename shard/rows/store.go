package rows

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tagshard/tagshard/internal/disk"
)

// replayBytes is how much log may pile up before a checkpoint, which bounds a restart.
const replayBytes = 64 << 20

// Store is a space with write-back tables.
type Store struct {
	*Space
	tables []table

	byKind       [256]movable
	perSlotKinds []Kind
	derived      []table
	journal      *Journal

	// checkpoint numbers the next checkpoint, from 1.
	checkpoint uint32
	// saved holds, by entry, the encoding that the running checkpoint needs of rows that changed since it began.
	saved   map[any][]byte
	expired []pebble.KeyRange

	dirtyBytes, logBytes atomic.Int64
	checkpointing        atomic.Bool
}

// table is a Table of any type.
type table interface {
	evictSome()
	// reload drops what is in memory, changed or not, in favour of what Pebble holds.
	reload()
	takeChanged() changedRows
}

// Store returns the write-back store of a group.
func (db *DB) Store(group uint32) *Store {
	s := &Store{Space: db.Space(group), checkpoint: 1}
	s.reload = func() {
		for _, t := range s.tables {
			t.reload()
		}
		s.expired, s.journal = nil, nil
		s.logBytes.Store(0)
	}
	s.overlays = func(view *View) (overlays []overlay) {
		for kind, t := range s.byKind {
			if t != nil && view.mayCover(Kind(kind)) {
				overlays = append(overlays, t.overlay(view))
			}
		}
		return overlays
	}
	s.reload()
	db.budget.join(s)
	return s
}

func (s *Store) addTable(t table) {
	s.db.budget.mu.Lock()
	defer s.db.budget.mu.Unlock()
	s.tables = append(s.tables, t)
}

// Close returns the store's memory to the budget.
func (s *Store) Close() {
	s.Lock.Lock()
	defer s.Lock.Unlock()
	s.db.budget.leave(s)
	s.reload()
}

// Change applies the log entry at index, which holds the commands, by calling change
// with the lock held.
func (s *Store) Change(index uint64, commands [][]byte, change func()) {
	s.Demand()
	defer s.db.budget.trim()
	s.Lock.Lock()
	defer s.Lock.Unlock()
	if err := disk.Catch(func() error { change(); return nil }); err != nil {
		s.db.Alarm.Raise(err) // before a reader can see half of the entry
		panic(err)
	}
	s.applied.Store(index)
	bytes := 0
	for _, command := range commands {
		bytes += len(command)
	}
	s.logBytes.Add(int64(bytes))
}

// Demand makes checkpoints and compactions leave the processor to requests for a moment.
func (s *Store) Demand() { s.db.pacer.Demand() }

// Expire lets the keys from start up to end be deleted at some time. The state
// machine must never read them again.
func (s *Store) Expire(start, end []byte) {
	s.expired = append(s.expired, pebble.KeyRange{Start: start, End: end})
}

func (s *Store) addDirty(bytes int64) {
	s.dirtyBytes.Add(bytes)
	s.db.budget.dirty.Add(bytes)
}

// CheckpointDue reports whether changed rows or the log have grown enough.
func (s *Store) CheckpointDue() bool {
	return !s.checkpointing.Load() &&
		(s.logBytes.Load() > replayBytes || s.dirtyBytes.Load() > s.db.budget.share()*3/4)
}

// urgency rises to 1 as the next checkpoint comes due, or as writes come near to waiting for this one.
func (s *Store) urgency() float64 {
	due := float64(s.logBytes.Load()) / replayBytes
	return max(due*due*due, 4*(float64(s.dirtyBytes.Load())/float64(s.db.budget.share())-0.7))
}

// Full reports whether writes must wait for the running checkpoint to free memory.
func (s *Store) Full() bool {
	return s.checkpointing.Load() && s.dirtyBytes.Load() > s.db.budget.share()
}
