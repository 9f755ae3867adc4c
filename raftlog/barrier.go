package raftlog

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/event"
)

// Barrier returns once this replica has proved that it was the leader after the
// call began, and its machine has applied every command that any replica had
// applied by then. A read of the machine that follows is linearizable. So is a
// read on any other replica after AwaitApplied(index).
func (r *Replica) Barrier(ctx context.Context) (index uint64, err error) {
	t := r.leading.Load()
	if t == nil {
		return 0, r.refusal()
	}
	if t.instance.alone.Load() {
		// Nobody else can be elected, or have seen an entry before this machine.
		return r.fsm.applied.Load(), nil
	}
	round := t.joinRound()
	select {
	case <-round.done:
		return round.index, round.err
	case <-t.ended:
		return 0, r.refusal()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// AwaitApplied returns once this replica's machine has applied the entry at
// index, which comes from Barrier or from a machine's Applied.
func (r *Replica) AwaitApplied(ctx context.Context, index uint64) error {
	for r.fsm.applied.Load() < index {
		advanced := r.fsm.advanced.Next()
		if r.fsm.applied.Load() >= index {
			break
		}
		select {
		case <-advanced:
		case <-r.stopping:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// readRound is one proof of leadership, shared by the reads that arrived before
// it began.
//
// A majority of voters must say, in answer to a call made for this round, that
// they are still in the leader's term. Any later leader would have needed one
// of them to leave it. Raft's VerifyLeader is no such proof: it counts
// non-voters, and answers to calls made earlier.
type readRound struct {
	done  chan struct{}
	index uint64
	err   error
}

func (t *tenure) joinRound() *readRound {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.nextRound == nil {
		t.nextRound = &readRound{done: make(chan struct{})}
		event.Offer(t.roundWanted, struct{}{})
	}
	return t.nextRound
}

// serveRounds runs one round at a time until the tenure ends.
func (t *tenure) serveRounds() {
	for {
		select {
		case <-t.roundWanted:
		case <-t.ended:
			return
		}
		t.mu.Lock()
		round := t.nextRound
		t.nextRound = nil
		t.mu.Unlock()

		commit, ok := t.commitIndex()
		if ok && t.confirm() && t.awaitProcessed(commit) {
			round.index = t.instance.replica.fsm.applied.Load()
		} else {
			round.err = t.instance.replica.refusal()
		}
		close(round.done)
	}
}

// confirm polls until a majority confirms the term, or the tenure ends, as it
// soon does without a majority.
func (t *tenure) confirm() bool {
	for !t.poll() {
		select {
		case <-time.After(retryInterval):
		case <-t.ended:
			return false
		}
	}
	return true
}

// poll asks each voter once, and reports whether a majority is in this term.
func (t *tenure) poll() bool {
	members := t.instance.members()
	answers := make(chan bool, len(members))
	voters := 0
	for _, member := range members {
		if member.Suffrage != raft.Voter {
			continue
		}
		voters++
		if string(member.ID) == t.instance.replica.cfg.ID {
			answers <- t.instance.replica.votes.term.Load() == t.term
		} else if f := t.follower(member.ID); f != nil {
			f.askTerm(answers)
		} else {
			answers <- false
		}
	}
	return t.majorityAgrees(answers, voters)
}

func (t *tenure) majorityAgrees(answers <-chan bool, voters int) bool {
	var askAgain <-chan time.Time
	for yes, no := 0, 0; yes <= voters/2; {
		select {
		case inTerm := <-answers:
			if inTerm {
				yes++
			} else if no++; voters-no <= voters/2 {
				return false
			} else {
				// This voter may recover before a silent one times out.
				askAgain = time.After(t.instance.replica.cfg.ElectionTimeout)
			}
		case <-askAgain:
			return false
		case <-t.ended:
			return false
		}
	}
	return true
}

// awaitProcessed cannot hang on an entry that Raft hides from the machine: the
// only one is the no-op that precedes the tenure's first entry.
func (t *tenure) awaitProcessed(index uint64) bool {
	fsm := t.instance.replica.fsm
	for fsm.processed.Load() < index {
		advanced := fsm.advanced.Next()
		if fsm.processed.Load() >= index {
			break
		}
		select {
		case <-advanced:
		case <-t.ended:
			return false
		}
	}
	return true
}
