package raftlog

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/event"
)

// inbound carries peers' calls to the current instance, one at a time, and
// deals with those that hashicorp/raft would mishandle.
type inbound struct {
	replica       *Replica
	heartbeats    chan raft.RPC // already answered
	lastHeartbeat atomic.Pointer[time.Time]
}

func newInbound(r *Replica) *inbound {
	b := &inbound{replica: r, heartbeats: make(chan raft.RPC, 1)}
	r.transport.SetHeartbeatHandler(b.answerHeartbeat)
	return b
}

// answerHeartbeat replaces Raft's fast path, which changes the term beside the
// main goroutine and can make logs diverge. This one only reads the term. It
// keeps a follower that is busy with a large entry or a snapshot in contact,
// and is the follower's whole part in a read round.
func (b *inbound) answerHeartbeat(rpc raft.RPC) {
	request := rpc.Command.(*raft.AppendEntriesRequest)
	term := b.replica.votes.term.Load()
	rpc.Respond(&raft.AppendEntriesResponse{Term: term, Success: term == request.Term}, nil)

	// Raft must hear of the leader too, but not at the rate of read rounds.
	now, last := time.Now(), b.lastHeartbeat.Load()
	due := last == nil || now.Sub(*last) > b.replica.cfg.ElectionTimeout/20
	if request.Term > term || request.Term == term && due {
		b.lastHeartbeat.Store(&now)
		event.Offer(b.heartbeats, raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
	}
}

func (b *inbound) run() {
	for {
		select {
		case rpc := <-b.heartbeats:
			b.forward(rpc)
		case rpc := <-b.replica.transport.Consumer():
			switch request := rpc.Command.(type) {
			case *raft.AppendEntriesRequest:
				joinEntries(request)
				skipCompacted(request, b.replica.log.latestSnapshot().Index)
				b.forward(rpc)
			case *raft.InstallSnapshotRequest:
				b.installSnapshot(rpc, request)
			case *raft.RequestPreVoteRequest:
				b.forwardCandidate(rpc, &request.RPCHeader)
			case *raft.RequestVoteRequest:
				b.forwardCandidate(rpc, &request.RPCHeader)
			default:
				b.forward(rpc)
			}
		case <-b.replica.stopping:
			return
		}
	}
}

// forward returns the instance that was asked. The call will be answered.
func (b *inbound) forward(rpc raft.RPC) *instance {
	in := b.replica.instance.Load()
	select {
	case in.rpcs <- rpc:
	case <-in.stopped:
		rpc.Respond(nil, ErrClosed)
	}
	return in
}

// forwardCandidate has Raft judge a candidate by its log alone. Raft refuses one that it does not know as a voter,
// so a replica that missed a move would never elect the new member, though the two are a majority.
// The id serves only that check: the vote goes to the header's address.
func (b *inbound) forwardCandidate(rpc raft.RPC, header *raft.RPCHeader) {
	for _, member := range b.replica.instance.Load().raft.GetConfiguration().Configuration().Servers {
		if member.Suffrage == raft.Voter {
			header.ID = []byte(member.ID)
		}
	}
	b.forward(rpc)
}

// skipCompacted drops what the follower's snapshot covers from a request. That
// part is committed, so it matches any leader's log; but Raft would look for it
// in the log, refuse, and be sent a snapshot that it does not need.
func skipCompacted(request *raft.AppendEntriesRequest, snapshotIndex uint64) {
	if request.PrevLogEntry > snapshotIndex {
		return
	}
	covered := min(snapshotIndex-request.PrevLogEntry, uint64(len(request.Entries)))
	request.Entries = request.Entries[covered:]
	request.PrevLogEntry, request.PrevLogTerm = 0, 0
}

func (b *inbound) installSnapshot(rpc raft.RPC, request *raft.InstallSnapshotRequest) {
	r := b.replica
	data := watchedReader{rpc.Reader, r.cfg.PeerTimeout, func() { r.stream.hangUp(accepted) }}
	if request.Term >= r.votes.term.Load() && r.log.holds(request.LastLogIndex, request.LastLogTerm) {
		// Installing it would discard later entries, perhaps acknowledged ones.
		_, err := io.Copy(io.Discard, data)
		rpc.Respond(&raft.InstallSnapshotResponse{Term: request.Term, Success: true}, err)
		return
	}

	responses := make(chan raft.RPCResponse, 1)
	in := b.forward(raft.RPC{Command: request, Reader: data, RespChan: responses})
	response := <-responses
	if result, ok := response.Response.(*raft.InstallSnapshotResponse); ok && result.Success {
		// Raft still remembers the end of the log that the snapshot replaced. If
		// that lay past the snapshot, it would refuse every entry from now on.
		r.restart(in)
		r.cfg.Logger.Info("received a snapshot", "index", request.LastLogIndex, "bytes", request.Size)
	}
	rpc.RespChan <- response
}

// watchedReader calls stalled when a read takes longer than timeout. Raft reads
// a snapshot on its main goroutine, with no deadline, from a leader that may die.
type watchedReader struct {
	r       io.Reader
	timeout time.Duration
	stalled func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	defer time.AfterFunc(w.timeout, w.stalled).Stop()
	return w.r.Read(p)
}
