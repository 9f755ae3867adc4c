package rebalance

import (
	"context"
	"slices"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// beginReplica only writes the move in the layout. The nodes start and drop their
// replicas by that, and the group's leader brings its members into line with it.
func (d *driver) beginReplica(ctx context.Context, layout *wire.Layout, move balance.Move) error {
	next := layout.Next()
	group := next.Group(move.Group)
	if group.Joining = move.To; move.From != move.To {
		group.Replicas, group.Leaving = append(group.Replicas, move.To), move.From
	}
	group.ForgetArrival(move.To)
	group.Arrivals = append(group.Arrivals, &wire.Layout_Arrival{Node: move.To, Epoch: next.Epoch})
	d.Logger.Info("moving a replica", "group", move.Group, "from", cluster.NameOf(move.From), "to", cluster.NameOf(move.To))
	return d.change(ctx, next)
}

// finishReplica takes a replica move one step on. Until the new replica votes, the move
// is turned back if that replica's node goes down, or its job is cancelled.
func (d *driver) finishReplica(ctx context.Context, layout *wire.Layout, group *wire.Layout_Group, job *wire.Job) error {
	d.reach("reconcile")
	reply, err := d.call(ctx, &wire.Request{Group: group.Id, Op: &wire.Request_Reconcile{Reconcile: &wire.Reconcile{}}})
	if err != nil {
		return err
	}
	next := layout.Next()
	changed := next.Group(group.Id)
	switch {
	case reply.Progress == wire.Reconcile_SETTLED:
		d.reach("settle")
		balance.Settle(changed)
	case reply.Progress == wire.Reconcile_CATCHING_UP && group.Leaving != "" && (job == nil || !d.isUp(group.Joining)):
		changed.Joining, changed.Leaving = "", group.Joining
	case reply.Progress == wire.Reconcile_CATCHING_UP && !d.isUp(group.Joining):
		balance.Settle(changed) // there is no replica to go back to: it is like any other that is down
	default:
		return event.Sleep(ctx, retryPause)
	}
	return d.change(ctx, next)
}

// finishForming waits for a new group's first leader, or gives the group up. It has no slots yet.
func (d *driver) finishForming(ctx context.Context, layout *wire.Layout, group *wire.Layout_Group) error {
	d.reach("form")
	next := layout.Next()
	if _, err := d.call(ctx, &wire.Request{Group: group.Id, Op: &wire.Request_Barrier{Barrier: &wire.Barrier{}}}); err == nil {
		next.Group(group.Id).Forming = false
	} else if slices.ContainsFunc(group.Replicas, func(node string) bool { return !d.isUp(node) }) {
		balance.Move{Kind: balance.DropGroup, Group: group.Id}.Apply(next)
	} else {
		return err
	}
	return d.change(ctx, next)
}

// handToPreferred spares a finished job the seconds in which leaders would hand over by themselves.
func (d *driver) handToPreferred(ctx context.Context, layout *wire.Layout) {
	for _, group := range layout.Groups {
		if group.Id != place.Catalog {
			_, _ = d.call(ctx, &wire.Request{Group: group.Id, Op: &wire.Request_Reconcile{Reconcile: &wire.Reconcile{HandOver: true}}})
		}
	}
}
