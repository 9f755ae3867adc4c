package raftlog

import (
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/disk"
)

// snapshotStore is a group's raft.SnapshotStore. It knows only the latest
// snapshot. Taking one writes a small record; the data is exported from the
// machine when a follower needs it, so checkpoints do not cost O(data).
type snapshotStore struct {
	log  *groupLog
	fsm  *fsm
	stop <-chan struct{}
}

func (r snapshotRecord) id() string { return fmt.Sprintf("%d-%d", r.Term, r.Index) }

func (r snapshotRecord) meta(size int64) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version:            raft.SnapshotVersionMax,
		ID:                 r.id(),
		Index:              r.Index,
		Term:               r.Term,
		Configuration:      raft.DecodeConfiguration(r.Members),
		ConfigurationIndex: r.MembersIndex,
		Size:               size,
	}
}

func (s snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	record := s.log.latestSnapshot()
	if record.Index == 0 {
		return nil, nil
	}
	return []*raft.SnapshotMeta{record.meta(0)}, nil
}

// Open opens the latest snapshot, whichever was asked for: Raft goes by the
// metadata returned. That is read first, so the export is at least as new.
func (s snapshotStore) Open(string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	record := s.log.latestSnapshot()
	if record.Spool != "" {
		data, size, err := s.log.store.openVerifiedSpool(record.Spool)
		return record.meta(size), data, err
	}
	data, size, err := s.log.store.exportSpool(s.log.group, s.fsm.export, s.stop)
	return record.meta(size), data, err
}

func (s snapshotStore) Create(_ raft.SnapshotVersion, index, term uint64, members raft.Configuration,
	membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	record := snapshotRecord{Index: index, Term: term, Members: raft.EncodeConfiguration(members), MembersIndex: membersIndex}
	return &snapshotSink{log: s.log, record: record}, nil
}

// snapshotSink becomes the latest snapshot when closed. It is either told of a
// local checkpoint, or written the bytes that a leader sends.
type snapshotSink struct {
	log          *groupLog
	record       snapshotRecord
	checkpointed bool
	file         vfs.File
}

func (s *snapshotSink) ID() string { return s.record.id() }

func (s *snapshotSink) setCheckpoint(applied uint64) {
	s.checkpointed, s.record.Applied = true, applied
}

func (s *snapshotSink) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if s.record.Spool, s.file, err = s.log.store.createSpool(s.log.group); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

func (s *snapshotSink) Close() error {
	if s.checkpointed {
		return s.log.saveSnapshot(s.record)
	}
	if s.file == nil {
		return errDamagedSnapshot
	}
	if err := s.keepReceived(); err != nil {
		return errors.Join(err, s.removeSpool())
	}
	return nil
}

func (s *snapshotSink) keepReceived() error {
	store := s.log.store
	if err := errors.Join(s.file.Sync(), s.file.Close(), disk.SyncDir(store.fs, store.spoolDir)); err != nil {
		return err
	}
	data, _, err := store.openVerifiedSpool(s.record.Spool)
	if err != nil {
		return err
	}
	if err := data.Close(); err != nil {
		return err
	}
	return s.log.saveSnapshot(s.record)
}

func (s *snapshotSink) Cancel() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), s.removeSpool())
}

func (s *snapshotSink) removeSpool() error {
	return s.log.store.fs.Remove(s.log.store.spoolPath(s.record.Spool))
}
