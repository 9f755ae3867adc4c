package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// The keys that hashicorp/raft uses in its stable store.
const (
	stableTerm      = "CurrentTerm"
	stableVoteTerm  = "LastVoteTerm"
	stableCandidate = "LastVoteCand"
)

// bootstrapTerm is the term of a group's first entry. Nobody votes in it.
const bootstrapTerm = 1

// voteStore is a group's raft.StableStore: its term and last vote, in one
// record. Only Raft's main goroutine calls its methods.
type voteStore struct {
	store *Store
	group uint32

	// term rises before it is saved, so it is never behind a vote granted.
	term           atomic.Uint64
	voteTerm       uint64
	candidate      []byte
	stagedVoteTerm uint64
}

func loadVotes(store *Store, group uint32, hasLog bool) (*voteStore, error) {
	v := &voteStore{store: store, group: group}
	record, err := store.get(groupKey(kindVote, group))
	switch {
	case err != nil:
		return nil, err
	case len(record) >= 16:
		v.term.Store(binary.BigEndian.Uint64(record))
		v.voteTerm, v.candidate = binary.BigEndian.Uint64(record[8:]), record[16:]
	case record != nil:
		return nil, errors.New("the vote record is damaged")
	case hasLog:
		v.term.Store(bootstrapTerm)
	}
	return v, nil
}

func (v *voteStore) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case stableTerm:
		return v.term.Load(), nil
	case stableVoteTerm:
		return v.voteTerm, nil
	}
	return 0, nil
}

func (v *voteStore) Get(key []byte) ([]byte, error) {
	if string(key) != stableCandidate || len(v.candidate) == 0 {
		return nil, nil
	}
	return v.candidate, nil
}

// SetUint64 holds back the first half of two pairs of writes that a crash must
// not part. A vote's term waits for its candidate, or it would pass for a vote
// for the previous one. The bootstrap term is implied by the first entry, or
// it would leave a group with no members that refuses to be bootstrapped.
func (v *voteStore) SetUint64(key []byte, value uint64) error {
	switch string(key) {
	case stableTerm:
		if v.term.Swap(value) != value && value > bootstrapTerm {
			v.save()
		}
	case stableVoteTerm:
		v.stagedVoteTerm = value
	default:
		return fmt.Errorf("unknown stable key %q", key)
	}
	return nil
}

func (v *voteStore) Set(key, value []byte) error {
	if string(key) != stableCandidate {
		return fmt.Errorf("unknown stable key %q", key)
	}
	v.voteTerm, v.candidate = v.stagedVoteTerm, value
	v.save()
	return nil
}

func (v *voteStore) save() {
	record := binary.BigEndian.AppendUint64(nil, v.term.Load())
	record = append(binary.BigEndian.AppendUint64(record, v.voteTerm), v.candidate...)
	v.store.write(pebble.Sync, func(b *pebble.Batch) error {
		return b.Set(groupKey(kindVote, v.group), record, nil)
	})
}
