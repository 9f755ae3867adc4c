package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

const (
	// A stored entry is its term, its type and its data.
	entryHeaderBytes = 8 + 1
	// entryOverheadBytes is added to each entry's data in every bound on bytes,
	// which therefore bound the number of entries too.
	entryOverheadBytes = 256
	// recentLogBytes bounds the entries that a group keeps in memory.
	recentLogBytes = 8 << 20
)

// groupLog is a group's raft.LogStore, and the record of its latest snapshot.
// The entries are consecutive, and leave no gap after the snapshot.
type groupLog struct {
	store *Store
	group uint32
	// retention says what compaction must spare.
	retention func() retention

	// writeMu serializes changes. Holding it or mu is enough to read the fields
	// below, so that readers never wait for the disk.
	writeMu  sync.Mutex
	mu       sync.Mutex
	snapshot snapshotRecord
	next     uint64     // index of the entry to be appended next
	offsets  []int64    // for each stored entry, the bytes appended before it
	end      int64      // the bytes appended in all
	recent   []raft.Log // the newest entries
}

func loadLog(store *Store, group uint32, retention func() retention) (*groupLog, error) {
	l := &groupLog{store: store, group: group, retention: retention}
	if err := l.loadSnapshot(); err != nil {
		return nil, err
	}
	iter, err := store.db.NewIter(&pebble.IterOptions{LowerBound: entryKey(group, 0), UpperBound: groupEnd(kindEntry, group)})
	if err != nil {
		return nil, err
	}
	l.next = l.snapshot.Index + 1
	if iter.First() {
		l.next = min(l.next, indexOfKey(iter.Key()))
	}
	for ; iter.Valid(); iter.Next() {
		value := iter.LazyValue()
		if indexOfKey(iter.Key()) != l.next || value.Len() < entryHeaderBytes {
			return nil, errors.Join(fmt.Errorf("log entry %d is missing or damaged", l.next), iter.Close())
		}
		l.count(value.Len() - entryHeaderBytes)
	}
	return l, iter.Close()
}

// count accounts for one more entry.
func (l *groupLog) count(dataBytes int) {
	l.offsets = append(l.offsets, l.end)
	l.end += int64(dataBytes) + entryOverheadBytes
	l.next++
}

func (l *groupLog) first() uint64 { return l.next - uint64(len(l.offsets)) }

// offset is the number of bytes appended before the entry at index.
func (l *groupLog) offset(index uint64) int64 {
	if index >= l.next || len(l.offsets) == 0 {
		return l.end
	}
	return l.offsets[max(index, l.first())-l.first()]
}

// IsMonotonic tells Raft that the log cannot hold a gap.
func (l *groupLog) IsMonotonic() bool { return true }

// bounds returns the first and last stored index, or zeros for an empty log.
func (l *groupLog) bounds() (first, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.offsets) == 0 {
		return 0, 0
	}
	return l.first(), l.next - 1
}

func (l *groupLog) FirstIndex() (uint64, error) {
	first, _ := l.bounds()
	return first, nil
}

func (l *groupLog) LastIndex() (uint64, error) {
	_, last := l.bounds()
	return last, nil
}

// GetLog reads one entry. Raft compares its error to raft.ErrLogNotFound with ==.
func (l *groupLog) GetLog(index uint64, entry *raft.Log) error {
	l.mu.Lock()
	stored := l.first() <= index && index < l.next
	if age := l.next - index; stored && age <= uint64(len(l.recent)) {
		*entry = l.recent[uint64(len(l.recent))-age]
		l.mu.Unlock()
		return nil
	}
	l.mu.Unlock()
	if !stored {
		return raft.ErrLogNotFound
	}
	value, err := l.store.get(entryKey(l.group, index))
	if err != nil {
		l.store.Alarm.Park(fmt.Errorf("read entry %d of group %d: %w", index, l.group, err))
	}
	if value == nil {
		return raft.ErrLogNotFound
	}
	*entry = raft.Log{
		Index: index,
		Term:  binary.BigEndian.Uint64(value),
		Type:  raft.LogType(value[8]),
		Data:  value[entryHeaderBytes:],
	}
	return nil
}

func (l *groupLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries and syncs them. It keeps their data without copying.
func (l *groupLog) StoreLogs(entries []*raft.Log) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	for i, entry := range entries {
		if want := l.next + uint64(i); entry.Index != want {
			return fmt.Errorf("cannot append entry %d: the log continues at %d", entry.Index, want)
		}
	}
	l.store.write(pebble.Sync, func(b *pebble.Batch) error {
		for _, entry := range entries {
			op := b.SetDeferred(entryKeyBytes, entryHeaderBytes+len(entry.Data))
			copy(op.Key, entryKey(l.group, entry.Index))
			binary.BigEndian.PutUint64(op.Value, entry.Term)
			op.Value[8] = byte(entry.Type)
			copy(op.Value[entryHeaderBytes:], entry.Data)
			if err := op.Finish(); err != nil {
				return err
			}
		}
		return nil
	})

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range entries {
		l.count(len(entry.Data))
		l.recent = append(l.recent, raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: entry.Data})
	}
	// The new entries stay whatever their size: they are about to be read.
	for len(l.recent) > len(entries) && l.end-l.offset(l.recent[0].Index) > recentLogBytes {
		l.forgetOldest(1)
	}
	return nil
}

func (l *groupLog) forgetOldest(n int) {
	clear(l.recent[:n])
	l.recent = l.recent[n:]
}

// holds reports whether the entry is in the log or under the snapshot.
func (l *groupLog) holds(index, term uint64) bool {
	var entry raft.Log
	return index <= l.latestSnapshot().Index || l.GetLog(index, &entry) == nil && entry.Term == term
}
