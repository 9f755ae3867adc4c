package raftlog

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// maxAppendBytes caps the entries in one call. A larger entry goes alone.
const maxAppendBytes = 4 << 20

// outbound is the raft.Transport that an instance is given. It hides Close,
// because the replica's connections outlive the instance.
type outbound struct {
	raft.Transport
	instance *instance
}

// Without this, Raft silently turns pre-vote off.
var _ raft.WithPreVote = outbound{}

func (o outbound) Consumer() <-chan raft.RPC { return o.instance.rpcs }

// SetHeartbeatHandler declines Raft's fast path: see inbound.answerHeartbeat.
func (outbound) SetHeartbeatHandler(func(raft.RPC)) {}

// tenureOf returns nil if term is over. Raft's senders outlive their term, and
// would pair it with the log and commit index of the next.
func (o outbound) tenureOf(term uint64) *tenure {
	<-o.instance.started
	if t := o.instance.tenure.Load(); t != nil && t.term == term {
		return t
	}
	return nil
}

func (o outbound) AppendEntries(id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	t := o.tenureOf(request.Term)
	if t == nil {
		return ErrNotLeader
	}
	commit := request.LeaderCommitIndex
	withholdRemoval(request, id)
	limitAppend(request)
	f := t.follower(id)
	if f == nil { // a parting call to a removed member
		return o.Transport.AppendEntries(id, target, splitEntries(request), response)
	}
	if request.PrevLogEntry == 0 && len(request.Entries) == 0 {
		err := o.Transport.AppendEntries(id, target, request, response)
		f.noteContact(err)
		return err
	}

	f.noteSending(request)
	if err := o.Transport.AppendEntries(id, target, splitEntries(request), response); err != nil {
		request.Entries = nil
		f.awaitContact()
		return err
	}
	if response.Success {
		index, term := lastEntryOf(request)
		f.noteMatch(index, term, commit)
	} else {
		f.noteContact(nil)
	}
	return nil
}

// withholdRemoval ends a request before an uncommitted entry that removes its receiver. With that entry, the member
// would neither campaign nor vote for those that lack it, and they may still need it for a majority.
func withholdRemoval(request *raft.AppendEntriesRequest, receiver raft.ServerID) {
	removes := func(entry *raft.Log) bool {
		return entry.Type == raft.LogConfiguration && entry.Index > request.LeaderCommitIndex &&
			!slices.ContainsFunc(raft.DecodeConfiguration(entry.Data).Servers, func(member raft.Server) bool { return member.ID == receiver })
	}
	if i := slices.IndexFunc(request.Entries, removes); i >= 0 {
		request.Entries = request.Entries[:i]
	}
}

// limitAppend caps a request's bytes, where Raft caps only its entries; Raft goes
// by what is left in it. The commit index is capped too, because a follower
// applies up to it even if the rest of its log is not the leader's.
func limitAppend(request *raft.AppendEntriesRequest) {
	bytes := 0
	for i, entry := range request.Entries {
		if bytes += len(entry.Data); bytes > maxAppendBytes && i > 0 {
			request.Entries = request.Entries[:i]
			break
		}
	}
	last, _ := lastEntryOf(request)
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, last)
}

func lastEntryOf(request *raft.AppendEntriesRequest) (index, term uint64) {
	if n := len(request.Entries); n > 0 {
		return request.Entries[n-1].Index, request.Entries[n-1].Term
	}
	return request.PrevLogEntry, request.PrevLogTerm
}

func (o outbound) InstallSnapshot(id raft.ServerID, target raft.ServerAddress,
	request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader,
) error {
	t := o.tenureOf(request.Term)
	if t == nil {
		return ErrNotLeader
	}
	f := t.follower(id)
	if f == nil {
		return errors.New("the peer is no longer a member")
	}
	if err := o.Transport.InstallSnapshot(id, target, request, response, data); err != nil {
		f.awaitContact()
		return err
	}
	if response.Success {
		f.noteMatch(request.LastLogIndex, request.LastLogTerm, o.instance.raft.CommitIndex())
	}
	return nil
}

func (o outbound) RequestVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestVoteRequest, response *raft.RequestVoteResponse,
) error {
	return pastStaleConns(func() error { return o.Transport.RequestVote(id, target, request, response) })
}

// RequestPreVote asks a voter that refuses again. It may be a moment away from
// missing the leader too, and Raft would wait out another election timeout.
func (o outbound) RequestPreVote(id raft.ServerID, target raft.ServerAddress,
	request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse,
) error {
	const attempts = 4
	in := o.instance
	<-in.started
	for attempt := 1; ; attempt++ {
		err := pastStaleConns(func() error { return in.replica.transport.RequestPreVote(id, target, request, response) })
		if err != nil || response.Granted || response.Term > request.Term || attempt == attempts {
			return err
		}
		select {
		case <-time.After(in.replica.cfg.ElectionTimeout / attempts):
		case <-in.stopped:
			return nil
		}
		if in.raft.State() != raft.Candidate || in.raft.CurrentTerm() >= request.Term {
			return nil
		}
	}
}

// pastStaleConns repeats a call that fails on pooled connections. Those between
// followers sit idle from one election to the next, while peers restart.
func pastStaleConns(call func() error) error {
	for attempt := 0; ; attempt++ {
		err := call()
		if err == nil || attempt == pooledConns || errors.As(err, new(dialError)) || errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
}
