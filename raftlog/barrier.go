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

// Witness says that a replica was still in a term at some moment after a read began.
type Witness struct {
	ID   string
	Term uint64
}

// Witness returns this replica's word, for a read that has begun.
func (r *Replica) Witness() Witness { return Witness{r.cfg.ID, r.votes.term.Load()} }

// BarrierWith is Barrier for a read that comes with another replica's word. If that one and
// this one are a majority, their terms are the proof that a round would go and fetch.
func (r *Replica) BarrierWith(ctx context.Context, witness Witness) error {
	if t := r.leading.Load(); t != nil && t.confirmedBy(witness) {
		if commit, ok := t.commitIndex(); ok && r.fsm.processed.Load() >= commit {
			return nil
		}
	}
	_, err := r.Barrier(ctx)
	return err
}

func (t *tenure) confirmedBy(witness Witness) bool {
	own := t.instance.replica.Witness()
	if witness.Term != t.term || own.Term != t.term || witness.ID == own.ID {
		return false
	}
	voters, confirming := 0, 0
	for _, member := range t.instance.members() {
		if member.Suffrage == raft.Voter {
			if voters++; string(member.ID) == witness.ID || string(member.ID) == own.ID {
				confirming++
			}
		}
	}
	return confirming > voters/2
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

// spareDelay is how long a poll waits for the fewest voters that could confirm it, before it asks the rest.
const spareDelay = 2 * time.Millisecond

// poll asks each voter at most once, and reports whether a majority is in this term.
func (t *tenure) poll() bool {
	members := t.instance.members()
	answers := make(chan bool, len(members))
	voters, own := 0, 0
	var followers []*follower
	for _, member := range members {
		if member.Suffrage != raft.Voter {
			continue
		}
		voters++
		if string(member.ID) == t.instance.replica.cfg.ID {
			answers <- t.instance.replica.votes.term.Load() == t.term
			own++
		} else if f := t.follower(member.ID); f != nil {
			followers = append(followers, f)
		} else {
			answers <- false
		}
	}
	first := t.firstAsked % max(len(followers), 1)
	followers = append(followers[first:], followers[:first]...)
	needed := min(voters/2+1-own, len(followers))
	for _, f := range followers[:needed] {
		f.askTerm(answers)
	}
	return t.majorityAgrees(answers, voters, followers[needed:])
}

func (t *tenure) majorityAgrees(answers chan bool, voters int, spares []*follower) bool {
	var askAgain <-chan time.Time
	slow := time.NewTimer(spareDelay)
	defer slow.Stop()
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
				slow.Reset(0)
			}
		case <-slow.C:
			for _, f := range spares {
				f.askTerm(answers)
				t.firstAsked++
			}
			spares = nil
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
