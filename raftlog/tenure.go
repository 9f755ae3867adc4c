package raftlog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// retryInterval paces retries of steps that fail only around a change of leader.
const retryInterval = 10 * time.Millisecond

// Leading reports whether this replica leads and has applied everything from
// earlier terms. It is one atomic load, and no proof: see Barrier.
func (r *Replica) Leading() (term uint64, ok bool) {
	if t := r.leading.Load(); t != nil {
		return t.term, true
	}
	return 0, false
}

// LeadershipChanged returns a channel that is closed at the next change of what
// Leading returns. To miss none, call it before Leading.
func (r *Replica) LeadershipChanged() <-chan struct{} { return r.leadershipChanged.Next() }

// AwaitLeading returns once Leading is true.
func (r *Replica) AwaitLeading(ctx context.Context) error {
	for {
		changed := r.LeadershipChanged()
		if _, ok := r.Leading(); ok {
			return nil
		}
		select {
		case <-changed:
		case <-r.stopping:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Leader returns the id of the best known leader, or "".
func (r *Replica) Leader() string {
	_, id := r.instance.Load().raft.LeaderWithID()
	return string(id)
}

// tenure is one term as leader, from winning the election to stepping down.
type tenure struct {
	instance    *instance
	term        uint64
	proposer    *proposer
	roundWanted chan struct{}
	ended       chan struct{}
	firstAsked  int // which follower a poll starts with; it moves on when one is slow

	mu        sync.Mutex
	nextRound *readRound
	followers map[raft.ServerID]*follower
}

func beginTenure(in *instance, term uint64) *tenure {
	t := &tenure{
		instance:    in,
		term:        term,
		proposer:    newProposer(in.submit, in.replica.cfg.QueueCommands, in.replica.cfg.QueueBytes),
		roundWanted: make(chan struct{}, 1),
		ended:       make(chan struct{}),
		followers:   map[raft.ServerID]*follower{},
	}
	go t.proposer.run()
	go t.serve()
	return t
}

func (t *tenure) serve() {
	if t.catchUp() {
		t.instance.announce(t)
		t.serveRounds()
	}
	// Raft still answers an entry in flight after stepping down, but perhaps never
	// after shutting down. Then the proposer's goroutine is lost, not its callers.
	select {
	case <-t.proposer.drained:
	case <-t.instance.stopped:
		t.proposer.finish(nil, outcomeUnknown(ErrClosed))
	}
}

// catchUp passes an empty entry through the log. When it comes out, the machine
// has applied everything from earlier terms.
func (t *tenure) catchUp() bool {
	for {
		err := t.instance.await(context.Background(), func() raft.Future { return t.instance.raft.Apply(nil, 0) })
		if !errors.Is(err, ErrNotLeader) {
			return err == nil
		}
		select {
		case <-time.After(retryInterval):
		case <-t.ended:
			return false
		}
	}
}

// end runs on Raft's main goroutine, before it acts in any other role.
func (t *tenure) end() {
	r := t.instance.replica
	wasLeading := r.leading.CompareAndSwap(t, nil)
	close(t.ended)
	t.proposer.close(r.refusal())
	if wasLeading {
		r.leadershipChanged.Notify()
	}
}

// commitIndex returns an index that was committed during the tenure. Raft's
// commit index may otherwise come from a later leader, about other entries.
func (t *tenure) commitIndex() (index uint64, ok bool) {
	index = t.instance.raft.CommitIndex()
	return index, !isClosed(t.ended)
}

// follower returns the leader's view of a member, or nil if id is not one.
func (t *tenure) follower(id raft.ServerID) *follower {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.followers[id]
	if f == nil && t.instance.isMember(id) {
		f = newFollower(t, id)
		t.followers[id] = f
	}
	return f
}

func (t *tenure) forgetRemovedFollowers() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, f := range t.followers {
		if !t.instance.isMember(id) {
			close(f.removed)
			delete(t.followers, id)
		}
	}
}
