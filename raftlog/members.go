package raftlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// AddNonVoter makes id a member that receives the log but has no vote. Like
// Promote and Remove it runs on the leader, is safe to repeat, and returns once
// the change is committed.
func (r *Replica) AddNonVoter(ctx context.Context, id string) error {
	if err := r.checkPeer(id); err != nil {
		return err
	}
	return r.changeMembers(ctx, func(node *raft.Raft) raft.Future {
		return node.AddNonvoter(raft.ServerID(id), raft.ServerAddress(id), 0, 0)
	})
}

// Promote gives a member a vote. Raft counts the vote at once, which would stall
// commits behind a member that lags, so Promote then returns ErrNotCaughtUp.
func (r *Replica) Promote(ctx context.Context, id string) error {
	t := r.leading.Load()
	if t == nil {
		return r.refusal()
	}
	f, ok := t.instance.followerStatuses()[id]
	if id != r.cfg.ID && !ok {
		return fmt.Errorf("promote %q: it is not a member of group %d", id, r.cfg.Group)
	}
	if ok && !f.Voter && !f.CaughtUp {
		return fmt.Errorf("promote %q: %w", id, ErrNotCaughtUp)
	}
	return r.changeMembers(ctx, func(node *raft.Raft) raft.Future {
		return node.AddVoter(raft.ServerID(id), raft.ServerAddress(id), 0, 0)
	})
}

// Remove takes id out of the group. A leader that removes itself steps down,
// which costs an election timeout that TransferLeadership would save.
func (r *Replica) Remove(ctx context.Context, id string) error {
	if status := r.Status(); len(status.Voters) == 1 && status.Voters[0] == id {
		return fmt.Errorf("remove %q: it is the last voter of group %d", id, r.cfg.Group)
	}
	return r.changeMembers(ctx, func(node *raft.Raft) raft.Future {
		return node.RemoveServer(raft.ServerID(id), 0, 0)
	})
}

func (r *Replica) changeMembers(ctx context.Context, change func(*raft.Raft) raft.Future) error {
	t := r.leading.Load()
	if t == nil {
		return r.refusal()
	}
	in := t.instance
	return in.await(ctx, func() raft.Future {
		// The change counts as under way until Raft is done, even if ctx ends first.
		in.countMembershipChange(+1)
		defer in.countMembershipChange(-1)
		future := change(in.raft)
		_ = future.Error() // await reads it again
		return future
	})
}

func (in *instance) countMembershipChange(delta int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.membershipChanges += delta
	in.updateAlone()
	if t := in.tenure.Load(); t != nil {
		t.forgetRemovedFollowers()
	}
}

// TransferLeadership asks the voter id to take over, or with "" the voter that is
// furthest along, and returns once this replica has stepped down. Proposals get
// ErrNotLeader meanwhile. If no such voter is caught up it returns ErrNotCaughtUp.
func (r *Replica) TransferLeadership(ctx context.Context, id string) error {
	t := r.leading.Load()
	if t == nil {
		return r.refusal()
	}
	if id == r.cfg.ID {
		return nil
	}
	in := t.instance
	heir, heirIndex := "", uint64(0)
	for candidate, f := range in.followerStatuses() {
		if (id == "" || id == candidate) && f.Voter && f.CaughtUp && f.MatchIndex >= heirIndex {
			heir, heirIndex = candidate, f.MatchIndex
		}
	}
	if heir == "" {
		return fmt.Errorf("transfer leadership of group %d: %w", r.cfg.Group, ErrNotCaughtUp)
	}
	return in.await(ctx, func() raft.Future {
		return in.raft.LeadershipTransferToServer(raft.ServerID(heir), raft.ServerAddress(heir))
	})
}

func (r *Replica) checkPeer(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return errors.New("a member's id must be 1 to 255 bytes long")
	}
	if id != r.cfg.ID && r.cfg.Network == nil {
		return fmt.Errorf("%q cannot join group %d: this replica has no network", id, r.cfg.Group)
	}
	return nil
}
