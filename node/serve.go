package node

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard/mark"
)

// catchUpWait is how long a read waits for a replica to apply its minimum index, before it tries another.
const catchUpWait = 50 * time.Millisecond

var errInitializing = wire.Refuse(wire.Refusal_UNAVAILABLE, "it is still being initialized")

// Call answers a request to one of the node's replicas.
func (n *Node) Call(ctx context.Context, request *wire.Request) (reply *wire.Reply, err error) {
	err = n.guard(request, func() error {
		reply, err = n.call(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

func (n *Node) call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	switch op := request.Op.(type) {
	case *wire.Request_DescribeNode:
		if !n.serving.TryRLock() {
			return nil, n.stoppedRefusal()
		}
		defer n.serving.RUnlock()
		return n.describe(), nil
	case *wire.Request_ReadBackup:
		if op.ReadBackup.View != 0 { // a view outlives leadership, and the replica itself
			return n.readHeldView(op.ReadBackup)
		}
	case *wire.Request_Found:
		layout, err := n.offer(op.Found)
		if err != nil {
			return nil, wire.RefusalOf(err)
		}
		return &wire.Reply{Layout: layout}, nil
	}
	return serve(n, request.Group, func(r *replica) (*wire.Reply, error) {
		switch {
		case request.GetInspect() != nil:
			return n.inspect(ctx, r, request.GetInspect())
		case request.GetAwaitApplied() != 0:
			if shortage := n.space.Load().shortage; shortage != nil { // so it is neither promoted nor made leader
				return nil, shortage
			}
			return &wire.Reply{}, r.awaitApplied(ctx, request.GetAwaitApplied())
		case request.GetCommand() != nil:
			if err := n.refuseForSpace(r, request.GetCommand()); err != nil {
				return nil, err
			}
			return r.command(ctx, request.GetCommand())
		case request.GetPoll() != nil && r.shard == nil:
			return n.poll(ctx, r, request.GetPoll())
		case request.GetReconcile() != nil:
			return n.reconcile(ctx, request.Group, r, request.GetReconcile().HandOver)
		case request.GetTally() != nil:
			return r.tally(ctx, request)
		case request.GetSuggest() != nil:
			return r.suggest(ctx, request)
		case request.GetComplete() != nil:
			return n.complete(ctx, r, request)
		}
		index, err := r.log.Barrier(ctx)
		switch {
		case err != nil:
			return nil, err
		case request.GetBarrier() != nil:
			if r.shard != nil {
				err = r.shard.CheckSlots(place.SetOf(request.GetBarrier().Slots))
			}
			return &wire.Reply{Number: index}, err
		case r.shard == nil:
			return n.readCatalog(ctx, r, request)
		default:
			return n.readShard(ctx, r, request)
		}
	})
}

// Find answers a request for items, homes or stripes.
func (n *Node) Find(ctx context.Context, request *wire.Request, found *wire.Found) error {
	return n.guard(request, func() error { return n.find(ctx, request, found) })
}

func (n *Node) find(ctx context.Context, request *wire.Request, found *wire.Found) error {
	_, err := serve(n, request.Group, func(r *replica) (*wire.Found, error) {
		if items := request.GetReadItems(); items != nil && r.shard != nil {
			if err := r.log.BarrierWith(ctx, raftlog.Witness{ID: request.WitnessSeat, Term: request.WitnessTerm}); err != nil {
				return nil, err
			}
			return found, r.shard.ReadItems(items, found)
		}
		if err := r.catchUp(ctx, request.MinIndex); err != nil {
			return nil, err
		}
		if homes := request.GetReadHomes(); homes != nil {
			return found, r.shard.ReadHomes(homes, found)
		}
		return found, r.shard.SearchStripes(request.GetSearchStripes(), found)
	})
	return err
}

// Witness returns the seat and the Raft term of the node's replica of a group, if it has one.
func (n *Node) Witness(group uint32) (seat string, term uint64) {
	if r := (*n.replicas.Load())[group]; r != nil {
		witness := r.log.Witness()
		return witness.ID, witness.Term
	}
	return "", 0
}

// serve runs answer on a group's replica, keeps that open meanwhile, and turns errors into refusals.
func serve[T any](n *Node, group uint32, answer func(*replica) (T, error)) (none T, err error) {
	r := (*n.replicas.Load())[group]
	if r == nil || !r.serving.TryRLock() {
		if n.life.Err() != nil {
			return none, n.stoppedRefusal()
		}
		return none, wire.Refuse(wire.Refusal_UNAVAILABLE, "node %s has no replica of it", cluster.NameOf(n.id))
	}
	defer r.serving.RUnlock()
	answered, err := answer(r)
	if err != nil {
		return none, r.refusal(err)
	}
	return answered, nil
}

func (n *Node) stoppedRefusal() error {
	return wire.Refuse(wire.Refusal_UNAVAILABLE, "node %s has stopped", cluster.NameOf(n.id))
}

func (r *replica) refusal(err error) *wire.Refusal {
	switch {
	case errors.Is(err, raftlog.ErrOutcomeUnknown):
		return wire.Refuse(wire.Refusal_OUTCOME_UNKNOWN, "a majority of its replicas did not confirm the write in time")
	case errors.Is(err, raftlog.ErrNotLeader):
		return &wire.Refusal{Reason: wire.Refusal_NOT_LEADER, Leader: wire.NodeOf(r.log.Leader()), Detail: "it has no reachable leader"}
	case errors.Is(err, raftlog.ErrOverloaded):
		return wire.Refuse(wire.Refusal_OVERLOADED, "too many writes are waiting")
	case errors.Is(err, raftlog.ErrClosed):
		return wire.Refuse(wire.Refusal_UNAVAILABLE, "its replica has stopped")
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return wire.Refuse(wire.Refusal_UNAVAILABLE, "it did not answer in time")
	default:
		return wire.RefusalOf(err)
	}
}

// catchUp returns once a shard replica has applied index. A group that is newer than the
// caller's watermark has no index there, and only its leader may answer.
func (r *replica) catchUp(ctx context.Context, index uint64) error {
	if r.shard == nil {
		return wire.Refuse(wire.Refusal_REJECTED, "it holds no index")
	}
	if index == 0 {
		_, err := r.log.Barrier(ctx)
		return err
	}
	if r.shard.Applied() >= index {
		return nil
	}
	return r.awaitApplied(ctx, index)
}

func (r *replica) awaitApplied(ctx context.Context, index uint64) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	return r.log.AwaitApplied(ctx, index)
}

func (n *Node) readCatalog(ctx context.Context, r *replica, request *wire.Request) (*wire.Reply, error) {
	switch op := request.Op.(type) {
	case *wire.Request_ReadLayout:
		if layout := n.catalog.Layout(); layout != nil {
			return &wire.Reply{Layout: layout}, nil
		}
		return nil, errInitializing
	case *wire.Request_ReadKeys:
		return &wire.Reply{Keys: n.catalog.Keys()}, nil
	case *wire.Request_ReadRestoration:
		return &wire.Reply{Restoration: n.catalog.Restoration()}, nil
	case *wire.Request_ReadBackup:
		return n.beginCatalogBackup()
	case *wire.Request_AwaitRouters:
		return n.awaitRouters(ctx, r, op.AwaitRouters)
	case *wire.Request_ReadJobs:
		return n.readJobs(ctx, op.ReadJobs), nil
	case *wire.Request_FindTerms:
		return n.catalog.FindTerms(op.FindTerms), nil
	case *wire.Request_ListTags:
		return n.catalog.ListTags(op.ListTags), nil
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", op)
	}
}

func (n *Node) readShard(ctx context.Context, r *replica, request *wire.Request) (*wire.Reply, error) {
	switch op := request.Op.(type) {
	case *wire.Request_ListItems:
		return r.shard.ListItems(op.ListItems)
	case *wire.Request_ReadEntries:
		return r.shard.ReadEntries(op.ReadEntries)
	case *wire.Request_ListEntries:
		return r.shard.ListEntries(op.ListEntries)
	case *wire.Request_ReadBackup:
		return n.readSlotBackup(r, op.ReadBackup)
	case *wire.Request_ReadSlots:
		page, err := r.shard.ReadSlots(op.ReadSlots, rand.Uint64())
		return &wire.Reply{SlotRows: page}, err
	case *wire.Request_ListLeftovers:
		return &wire.Reply{SlotRows: r.shard.ListLeftovers(op.ListLeftovers)}, nil
	case *wire.Request_MeasureSlots:
		sizes, err := r.shard.MeasureSlots(place.SetOf(op.MeasureSlots))
		return &wire.Reply{Numbers: sizes}, err
	case *wire.Request_ReadHeat:
		return r.watcher.Read(op.ReadHeat)
	case *wire.Request_ReadPostings:
		return r.shard.ReadPostings(op.ReadPostings)
	case *wire.Request_TryItems:
		return r.shard.TryItems(op.TryItems)
	case *wire.Request_Flush:
		if hop := mark.Hop(op.Flush.Hop); hop < mark.Hops {
			last, err := r.relay.Flush(ctx, hop, place.SetOf(op.Flush.Slots))
			if err != nil {
				return nil, err
			}
			return &wire.Reply{Numbers: last[:]}, nil
		}
	}
	return nil, wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", request.Op)
}
