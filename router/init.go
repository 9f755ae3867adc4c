package router

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	defaultReplicas = 3
	// gatherWait is how long Init gives nodes that have just started to be heard of.
	gatherWait = 2 * time.Second
)

var errInitialized = problem.New(problem.AlreadyInitialized, "the cluster is already initialized")

// Init founds the cluster on the nodes that are up, and returns once it serves.
func (r *Router) Init(ctx context.Context, init *api.Init) (*api.ClusterStatus, error) {
	if init.Groups < 0 || init.Groups > place.MaxGroups {
		return nil, problem.New(problem.InvalidRequest, "groups is %d; it must be from 1 to %d", init.Groups, place.MaxGroups)
	}
	if init.Replicas < 0 {
		return nil, problem.New(problem.InvalidRequest, "replicas is %d; it must be 1 or more", init.Replicas)
	}
	replicas := int(cmp.Or(init.Replicas, defaultReplicas))
	nodes, err := r.gatherFounders(ctx, replicas)
	if err != nil {
		return nil, err
	}
	layout := cluster.Plan(nodes, cmp.Or(int(init.Groups), min(max(len(nodes), 2), place.MaxGroups)), replicas)
	// In order of id, so that of two inits at once, the second stops at the first node.
	// Once one node has the layout, the others would also get it from there.
	for i, node := range nodes {
		reply, err := r.cluster.Ask(ctx, node.ID, &wire.Request{Op: &wire.Request_Found{Found: layout}})
		switch {
		case err != nil && i == 0:
			return nil, problem.New(problem.OutcomeUnknown, "node %s: %v. Run init again", cluster.NameOf(node.ID), err)
		case err == nil && reply.Layout.Cluster != layout.Cluster:
			return nil, errInitialized
		}
	}
	r.cluster.Learn(layout)
	if err := cmp.Or(explain(r.cluster.Refresh(ctx)), r.Ready(ctx)); err != nil {
		return nil, problem.New(problem.OutcomeUnknown, "the cluster is initialized, but does not serve yet: %v", err)
	}
	// The last replicas catch up a moment after a majority has.
	for began := time.Now(); ; {
		status, err := r.Status(ctx)
		if status.GetHealthy() || time.Since(began) > gatherWait/2 || event.Sleep(ctx, gatherWait/40) != nil {
			return status, err
		}
	}
}

// gatherFounders returns the nodes that are up, once there are enough.
func (r *Router) gatherFounders(ctx context.Context, replicas int) ([]cluster.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, gatherWait)
	defer cancel()
	var nodes []cluster.Member
	var names []string
	for {
		members, descriptions := r.callRoll(ctx)
		if ctx.Err() == nil {
			nodes, names = nil, nil
		}
		for _, node := range members {
			if descriptions[node.ID].GetLayout() != nil || node.Cluster != 0 {
				return nil, errInitialized
			} else if node.Up && ctx.Err() == nil {
				nodes, names = append(nodes, node), append(names, cluster.NameOf(node.ID))
			}
		}
		if len(nodes) >= replicas {
			return nodes, nil
		}
		if event.Sleep(ctx, gatherWait/20) != nil {
			return nil, problem.New(problem.InvalidRequest, "%d replicas need as many nodes, and %d are up: [%s]. Start more, or ask for fewer replicas",
				replicas, len(nodes), strings.Join(names, " "))
		}
	}
}
