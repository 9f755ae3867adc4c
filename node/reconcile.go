package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
)

// reconcile makes one change that brings a group's members closer to the layout. The leader
// reads that from the catalog itself, so a request that is late or repeated can undo nothing.
func (n *Node) reconcile(ctx context.Context, id uint32, r *replica, handOver bool) (*wire.Reply, error) {
	r.reconciling.Lock()
	defer r.reconciling.Unlock()
	term, leading := r.log.Leading()
	if !leading {
		return nil, raftlog.ErrNotLeader
	}
	if err := n.cluster.Refresh(ctx); err != nil {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "%v", err)
	}
	if _, err := r.log.Barrier(ctx); err != nil {
		return nil, err
	}
	group, status := n.cluster.Known().Group(id), r.log.Status()
	if group == nil || status.Term != term {
		return nil, raftlog.ErrNotLeader
	}
	progress, err := n.changeMembers(ctx, r, group, status)
	if progress == wire.Reconcile_SETTLED && handOver && err == nil {
		if to := n.successor(group, status); to == seatsOf(group)[0] {
			n.transfer(ctx, id, r, to)
		}
	}
	return &wire.Reply{Progress: progress}, err
}

// changeMembers adds a non-voter, promotes it once it has caught up, and only then removes the old member.
func (n *Node) changeMembers(ctx context.Context, r *replica, group *wire.Layout_Group, status raftlog.Status) (wire.Reconcile_Progress, error) {
	seats, members := seatsOf(group), slices.Concat(status.NonVoters, status.Voters)
	if joining := group.Seat(group.Joining); joining != "" && !slices.Contains(status.Voters, joining) {
		return wire.Reconcile_CATCHING_UP, n.admit(ctx, group.Id, r, joining, status)
	}
	for _, seat := range members {
		switch {
		case slices.Contains(seats, seat):
		case seat != r.seat:
			return wire.Reconcile_REMOVING, r.log.Remove(ctx, seat)
		default:
			if to := n.successor(group, status); to != "" {
				n.transfer(ctx, group.Id, r, to)
			}
			return wire.Reconcile_REMOVING, nil
		}
	}
	for _, seat := range seats {
		if !slices.Contains(status.Voters, seat) { // its node went down while it was being rebuilt
			return wire.Reconcile_SETTLED, n.admit(ctx, group.Id, r, seat, status)
		}
	}
	// Raft shows a change before it is committed. This entry commits after every one before it.
	if group.Joining != "" || group.Leaving != "" {
		return wire.Reconcile_SETTLED, r.log.Promote(ctx, r.seat)
	}
	return wire.Reconcile_SETTLED, nil
}

// seatsOf returns the voters that a group should have, in order of preference.
func seatsOf(group *wire.Layout_Group) (seats []string) {
	for _, node := range group.Staying() {
		seats = append(seats, group.Seat(node))
	}
	return seats
}

// outOfLine reports whether a group with no move in progress has other members than the layout names.
func outOfLine(group *wire.Layout_Group, status raftlog.Status) bool {
	same := slices.Equal(slices.Sorted(slices.Values(status.Voters)), slices.Sorted(slices.Values(seatsOf(group))))
	return group.Joining == "" && group.Leaving == "" && (!same || len(status.NonVoters) > 0)
}

// admit takes a seat one step closer to having a vote.
func (n *Node) admit(ctx context.Context, group uint32, r *replica, seat string, status raftlog.Status) error {
	if !slices.Contains(status.NonVoters, seat) {
		return r.log.AddNonVoter(ctx, seat)
	}
	if !n.hasApplied(ctx, group, seat, status) {
		return nil
	}
	if err := r.log.Promote(ctx, seat); !errors.Is(err, raftlog.ErrNotCaughtUp) {
		return err
	}
	return nil
}
