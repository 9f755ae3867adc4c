package router

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

var goalActions = map[api.Rebalance_Action]wire.Goal_Action{
	api.Rebalance_EVEN: wire.Goal_EVEN, api.Rebalance_DRAIN: wire.Goal_DRAIN,
	api.Rebalance_UNDRAIN: wire.Goal_UNDRAIN, api.Rebalance_REMOVE: wire.Goal_REMOVE,
}

// Rebalance starts a job that moves slots and replicas, or for a dry run returns the moves.
// It refuses a goal that cannot be reached now, and says why.
func (r *Router) Rebalance(ctx context.Context, request *api.Rebalance) (*api.Job, *api.Moves, error) {
	if request.Groups != nil && (*request.Groups < 1 || *request.Groups > place.MaxGroups) {
		return nil, nil, problem.New(problem.InvalidRequest, "groups is %d; it must be from 1 to %d", *request.Groups, place.MaxGroups)
	}
	if _, err := r.cluster.Layout(ctx); err != nil {
		return nil, nil, explain(err)
	}
	members, descriptions := r.callRoll(ctx)
	layout := r.cluster.Known()
	goal := &wire.Goal{Action: goalActions[request.Action], Groups: uint32(request.GetGroups())}
	goal.Seen = slices.Sorted(maps.Keys(descriptions))
	if goal.Action != wire.Goal_EVEN {
		if goal.Node = findNode(layout, members, request.Node); goal.Node == "" {
			return nil, nil, problem.New(problem.NotFound, "the cluster has no node %s", excerpt.Quote(request.Node))
		}
	}
	moves, err := balance.Plan(layout, balance.Nodes{Members: members}, goal)
	if err != nil {
		return nil, nil, problem.New(problem.CannotRebalance, "%v", err)
	}
	if request.DryRun {
		described, err := r.describeMoves(ctx, layout, moves)
		return nil, described, explain(err)
	}
	reply, err := dictionary.CallCatalog(ctx, r.cluster, wire.Rebalance(goal, time.Now()))
	job, err := firstJob(reply, explainWrite(err, false))
	return job, nil, err
}

// describeMoves lists the moves that copy data or shift work. Slots between the same two groups count as one.
func (r *Router) describeMoves(ctx context.Context, layout *wire.Layout, moves []balance.Move) (*api.Moves, error) {
	sizes, err := r.measureSlots(ctx)
	bytesOf := func(slots []byte) (total uint64) {
		for _, slot := range slots {
			total += sizes[slot]
		}
		return total
	}
	described, owners := &api.Moves{}, &wire.Layout{Owners: slices.Clone(layout.Owners)}
	for _, move := range moves {
		listed := &api.Move{Group: move.Group, ToGroup: move.ToGroup, From: cluster.NameOf(move.From), To: cluster.NameOf(move.To)}
		switch move.Kind {
		case balance.MoveSlots:
			move.Apply(owners)
			if i := slices.IndexFunc(described.Moves, func(m *api.Move) bool { return m.Group == move.Group && m.ToGroup == move.ToGroup }); i >= 0 {
				listed = described.Moves[i]
				described.Moves = slices.Delete(described.Moves, i, i+1)
			}
			listed.Kind, listed.Slots, listed.Bytes = "slots", listed.Slots+uint32(len(move.Slots)), listed.Bytes+bytesOf(move.Slots)
		case balance.MoveReplica:
			listed.Kind, listed.Bytes = "replica", bytesOf(owners.SlotsOf(move.Group).Bytes())
		case balance.MoveLeader:
			listed.Kind = "leader"
		default:
			continue
		}
		described.Moves = append(described.Moves, listed)
	}
	return described, err
}

func (r *Router) measureSlots(ctx context.Context) (sizes [place.Slots]uint64, err error) {
	var mu sync.Mutex
	err = r.cluster.EverySlot(ctx, func(group uint32, slots []byte) error {
		reply, err := r.cluster.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_MeasureSlots{MeasureSlots: slots}})
		mu.Lock()
		defer mu.Unlock()
		for slot, size := range reply.GetNumbers() {
			sizes[slot] += size
		}
		return err
	})
	return sizes, err
}
