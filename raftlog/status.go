package raftlog

import (
	"time"

	"github.com/hashicorp/raft"
)

// Status is a replica's view of its group. The fields are read one by one.
type Status struct {
	Term    uint64
	Leader  string
	Leading bool
	// Voters and NonVoters are the latest members, perhaps not yet committed.
	// Both are empty until the replica is bootstrapped or hears from a leader.
	Voters, NonVoters []string

	// FirstIndex is the oldest entry still in the log, or 0 if that is empty.
	FirstIndex, LastIndex      uint64
	CommitIndex, SnapshotIndex uint64
	// AppliedIndex is the machine's. It trails CommitIndex even at rest when the
	// last entries hold no commands.
	AppliedIndex uint64

	// LastContact is when a follower last heard from a leader.
	LastContact time.Time
	// Followers has every other member by id, on the leader only.
	Followers map[string]FollowerStatus
}

// FollowerStatus is the leader's view of another member.
type FollowerStatus struct {
	Voter bool
	// MatchIndex is the last entry that the follower is known to have.
	MatchIndex  uint64
	LastContact time.Time
	// Reachable means that it has answered within an election timeout.
	Reachable bool
	// CaughtUp means that it is reachable, and had every committed entry less
	// than an election timeout ago.
	CaughtUp bool
}

// Status never waits for the disk or the network.
func (r *Replica) Status() Status {
	in := r.instance.Load()
	status := Status{
		Term:          in.raft.CurrentTerm(),
		Leader:        r.Leader(),
		Leading:       r.leading.Load() != nil,
		AppliedIndex:  r.fsm.applied.Load(),
		SnapshotIndex: r.log.latestSnapshot().Index,
		CommitIndex:   in.raft.CommitIndex(),
		LastIndex:     in.raft.LastIndex(),
		LastContact:   in.raft.LastContact(),
		Followers:     in.followerStatuses(),
	}
	status.FirstIndex, _ = r.log.bounds()
	status.CommitIndex = max(status.CommitIndex, status.SnapshotIndex)
	for _, member := range in.members() {
		if member.Suffrage == raft.Voter {
			status.Voters = append(status.Voters, string(member.ID))
		} else {
			status.NonVoters = append(status.NonVoters, string(member.ID))
		}
	}
	return status
}

func (in *instance) followerStatuses() map[string]FollowerStatus {
	t := in.tenure.Load()
	if t == nil {
		return nil
	}
	statuses := map[string]FollowerStatus{}
	for _, member := range in.members() {
		if string(member.ID) == in.replica.cfg.ID {
			continue
		}
		if f := t.follower(member.ID); f != nil {
			status := f.status()
			status.Voter = member.Suffrage == raft.Voter
			statuses[string(member.ID)] = status
		}
	}
	return statuses
}
