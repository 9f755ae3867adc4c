package raftlog

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/event"
)

// announceDelay is how long a commit may wait for an entry to carry it to a
// follower. Under load one always comes, and announcements cost nothing.
const announceDelay = time.Millisecond

// follower is a leader's view of another member for one tenure, learnt from the
// calls that Raft makes to it. It also makes the two calls that Raft lacks.
type follower struct {
	tenure    *tenure
	id        raft.ServerID
	removed   chan struct{}
	contacted event.Signal
	// questions holds the poll that the follower is to be asked for next.
	questions chan chan<- bool

	mu                    sync.Mutex
	failing               bool // since the last heartbeat
	lastContact           time.Time
	caughtUpAt            time.Time
	matchIndex, matchTerm uint64
	sentCommit            uint64
	announcing            bool
	announceTimer         *time.Timer
}

func newFollower(t *tenure, id raft.ServerID) *follower {
	f := &follower{tenure: t, id: id, removed: make(chan struct{}), questions: make(chan chan<- bool, 1)}
	go f.answerQuestions()
	return f
}

func (f *follower) status() FollowerStatus {
	timeout := f.tenure.instance.replica.cfg.ElectionTimeout
	commit := f.tenure.instance.raft.CommitIndex()
	f.mu.Lock()
	defer f.mu.Unlock()
	reachable := !f.failing && time.Since(f.lastContact) < timeout
	return FollowerStatus{
		MatchIndex:  f.matchIndex,
		LastContact: f.lastContact,
		Reachable:   reachable,
		CaughtUp:    reachable && (f.matchIndex >= commit || time.Since(f.caughtUpAt) < timeout),
	}
}

func (f *follower) noteContact(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failing = err != nil; !f.failing {
		f.lastContact = time.Now()
		f.contacted.Notify()
	}
}

// awaitContact holds up a failed call until a heartbeat gets through. Raft thus
// sees one failure for a whole outage: its backoff never grows to 10 s, and it
// exports no snapshots for a follower that is down.
func (f *follower) awaitContact() {
	select {
	case <-f.contacted.Next():
	case <-f.removed:
	case <-f.tenure.ended:
	}
}

func (f *follower) noteSending(request *raft.AppendEntriesRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sentCommit = max(f.sentCommit, request.LeaderCommitIndex)
}

// noteMatch records that the follower's log is the leader's up to index. commit
// is the leader's commit index when it made the call.
func (f *follower) noteMatch(index, term, commit uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.matchIndex, f.matchTerm = index, term
	f.failing, f.lastContact = false, time.Now()
	if index >= commit {
		f.caughtUpAt = f.lastContact
	}
	f.scheduleAnnouncement()
}

// scheduleAnnouncement needs f.mu.
func (f *follower) scheduleAnnouncement() {
	switch {
	case f.announcing || f.sentCommit >= f.matchIndex:
	case f.announceTimer == nil:
		f.announceTimer = time.AfterFunc(announceDelay, f.announceCommit)
	default:
		f.announceTimer.Reset(announceDelay)
	}
}

// announceCommit tells the follower that entries it holds are committed. Raft
// would leave that to its CommitTimeout, which cannot be short without keeping
// an idle cluster busy. If the call is lost, that timeout makes up for it.
func (f *follower) announceCommit() {
	commit, ok := f.tenure.commitIndex()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !ok || f.announcing || isClosed(f.removed) {
		return
	}
	if commit = min(commit, f.matchIndex); commit > f.sentCommit {
		request := f.emptyAppend()
		request.PrevLogEntry, request.PrevLogTerm, request.LeaderCommitIndex = f.matchIndex, f.matchTerm, commit
		f.sentCommit, f.announcing = commit, true
		f.mu.Unlock()
		f.call(request)
		f.mu.Lock()
		f.announcing = false
	}
	f.scheduleAnnouncement()
}

// askTerm has one answer sent on answers: whether the follower, asked after this
// call began, is in the leader's term. It displaces a question still waiting,
// whose poll is over, so a hung follower holds up nothing.
func (f *follower) askTerm(answers chan<- bool) {
	f.mu.Lock()
	failing := f.failing
	f.mu.Unlock()
	if failing {
		answers <- false
		return
	}
	select {
	case <-f.questions:
	default:
	}
	f.questions <- answers
	if isClosed(f.removed) {
		f.declineQuestion()
	}
}

func (f *follower) answerQuestions() {
	for {
		select {
		case answers := <-f.questions:
			answers <- f.call(f.emptyAppend())
		case <-f.removed:
			f.declineQuestion()
			return
		case <-f.tenure.ended:
			return
		}
	}
}

func (f *follower) declineQuestion() {
	select {
	case answers := <-f.questions:
		answers <- false
	default:
	}
}

// emptyAppend returns a heartbeat.
func (f *follower) emptyAppend() *raft.AppendEntriesRequest {
	leader := []byte(f.tenure.instance.replica.cfg.ID)
	return &raft.AppendEntriesRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: leader, Addr: leader},
		Term:      f.tenure.term,
	}
}

// call reports whether the follower accepted the request, in the leader's term.
func (f *follower) call(request *raft.AppendEntriesRequest) bool {
	var response raft.AppendEntriesResponse
	err := f.tenure.instance.replica.transport.AppendEntries(f.id, raft.ServerAddress(f.id), request, &response)
	return err == nil && response.Success && response.Term == request.Term
}
