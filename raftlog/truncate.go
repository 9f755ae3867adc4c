package raftlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// snapshotRecord is all that is stored of a snapshot: the machine's checkpoint
// is its data.
type snapshotRecord struct {
	Index        uint64 `json:"index"`
	Term         uint64 `json:"term"`
	Members      []byte `json:"members"` // in Raft's encoding
	MembersIndex uint64 `json:"members_index"`
	// Applied is an index that the machine's durable checkpoint has reached.
	Applied uint64 `json:"applied"`
	// Spool names a received file that the machine has yet to restore.
	Spool string `json:"spool,omitempty"`
}

// retention is the log to keep behind a snapshot: the last minBytes, and the
// entries from neededIndex on as far as they fit in maxBytes.
type retention struct {
	minBytes, maxBytes int64
	neededIndex        uint64
}

var errStaleSnapshot = errors.New("a newer snapshot exists")

func (l *groupLog) loadSnapshot() error {
	value, err := l.store.get(groupKey(kindSnapshot, l.group))
	if err != nil || value == nil {
		return err
	}
	if err := json.Unmarshal(value, &l.snapshot); err != nil {
		return fmt.Errorf("the snapshot record is damaged: %w", err)
	}
	return nil
}

// latestSnapshot returns the zero record if there is no snapshot.
func (l *groupLog) latestSnapshot() snapshotRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.snapshot
}

func (l *groupLog) bytesSinceSnapshot() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end - l.offset(l.snapshot.Index+1)
}

// saveSnapshot durably replaces the snapshot record. A received snapshot
// replaces the log in the same write, so that no crash leaves it beside
// entries that it contradicts.
func (l *groupLog) saveSnapshot(record snapshotRecord) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if record.Index < l.snapshot.Index {
		return errStaleSnapshot
	}
	received := record.Spool != ""
	l.store.write(pebble.Sync, func(b *pebble.Batch) error {
		err := b.Set(groupKey(kindSnapshot, l.group), value, nil)
		if err == nil && received {
			err = b.DeleteRange(entryKey(l.group, 0), groupEnd(kindEntry, l.group), nil)
		}
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.snapshot = record
	if received {
		l.next, l.offsets, l.recent = record.Index+1, nil, nil
	}
	return nil
}

// DeleteRange serves Raft's two needs: cutting off a tail that conflicts with
// the leader's log, and compacting what a snapshot covers.
func (l *groupLog) DeleteRange(from, through uint64) error {
	keep := l.retention()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	switch {
	case through <= l.snapshot.Index:
		// The snapshot's own entry stays: Raft needs its term to carry on from a
		// transfer, if a newer snapshot has been taken meanwhile.
		l.compact(min(through+1, l.snapshot.Index), keep)
	case from > l.snapshot.Index && from < l.next && through >= l.next-1:
		l.cutTail(from)
	default:
		return fmt.Errorf("cannot delete entries %d to %d: the snapshot is at %d and the log ends at %d",
			from, through, l.snapshot.Index, l.next-1)
	}
	return nil
}

// compact deletes the entries below limit that keep does not ask for. Raft's
// own TrailingLogs counts entries, which says nothing of their size.
func (l *groupLog) compact(limit uint64, keep retention) {
	end := l.offset(limit)
	keepFrom := max(min(end-keep.minBytes, l.offset(keep.neededIndex)), end-keep.maxBytes)
	n, _ := slices.BinarySearch(l.offsets, keepFrom)
	if n == 0 {
		return
	}
	first := l.first()
	l.mu.Lock()
	l.offsets = l.offsets[n:]
	l.forgetOldest(max(0, len(l.recent)-len(l.offsets)))
	l.mu.Unlock()
	// One tombstone a checkpoint, which overlaps no other. A crash that loses it
	// only leaves more log.
	l.store.write(pebble.NoSync, func(b *pebble.Batch) error {
		return b.DeleteRange(entryKey(l.group, first), entryKey(l.group, l.first()), nil)
	})
}

func (l *groupLog) cutTail(from uint64) {
	l.store.write(pebble.Sync, func(b *pebble.Batch) error {
		return b.DeleteRange(entryKey(l.group, from), entryKey(l.group, l.next), nil)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end = l.offset(from)
	l.offsets = l.offsets[:from-l.first()]
	l.recent = slices.DeleteFunc(l.recent, func(entry raft.Log) bool { return entry.Index >= from })
	l.next = from
}
