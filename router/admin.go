package router

import (
	"cmp"
	"context"
	"slices"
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
	// lagWait is how long Status gives a round to measure the index lag.
	lagWait = time.Second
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
		descriptions := r.cluster.Describe(ctx)
		if ctx.Err() == nil {
			nodes, names = nil, nil
		}
		for _, node := range r.cluster.Members().Nodes() {
			if description := descriptions[node.ID]; description.GetLayout() != nil || node.Cluster != 0 {
				return nil, errInitialized
			} else if description != nil && ctx.Err() == nil {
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

// Status describes the cluster. It asks each node directly, so it works without a majority.
func (r *Router) Status(ctx context.Context) (*api.ClusterStatus, error) {
	descriptions := r.cluster.Describe(ctx)
	leaders, leadership := map[uint32]string{}, map[uint32]*wire.Leadership{}
	for id, description := range descriptions {
		for _, led := range description.Led {
			if led.Term > leadership[led.Group].GetTerm() {
				leaders[led.Group], leadership[led.Group] = id, led
			}
		}
	}
	layout := r.cluster.Known()
	jobs := descriptions[leaders[place.Catalog]].GetJobs()
	status := &api.ClusterStatus{
		Initialized: layout != nil, Healthy: layout != nil, Nodes: r.describeNodes(layout, descriptions, jobs), JobsRunning: int64(len(jobs)),
	}
	for _, group := range layout.GetGroups() {
		described := &api.ClusterStatus_Group{
			Id: group.Id, Leader: cluster.NameOf(leaders[group.Id]), Term: leadership[group.Id].GetTerm(),
			Slots: uint32(len(layout.SlotsOf(group.Id).Bytes())),
		}
		for _, id := range group.Replicas {
			described.Replicas = append(described.Replicas, cluster.NameOf(id))
			if descriptions[id] == nil || !slices.Contains(leadership[group.Id].GetCurrent(), id) {
				described.Behind, status.Healthy = append(described.Behind, cluster.NameOf(id)), false
			}
		}
		if group.Id == place.Catalog {
			status.Catalog = described
		} else {
			status.Groups = append(status.Groups, described)
		}
	}
	if layout != nil {
		ctx, cancel := context.WithTimeout(ctx, lagWait)
		defer cancel()
		status.IndexLagMs = r.watermarks.Lag(ctx).Milliseconds()
	}
	return status, nil
}

// describeNodes lists, by name, the nodes that gossip or the layout knows.
func (r *Router) describeNodes(layout *wire.Layout, descriptions map[string]*wire.Reply, jobs []*wire.Job) (nodes []*api.ClusterStatus_Node) {
	for _, member := range withReplicaHolders(layout, r.cluster.Members().Nodes()) {
		node := &api.ClusterStatus_Node{Id: cluster.NameOf(member.ID), State: "up", Zone: member.Zone, Address: member.PeerAddr}
		vacates := func(job *wire.Job) bool {
			return job.Goal.GetNode() == member.ID && (job.Goal.Action == wire.Goal_DRAIN || job.Goal.Action == wire.Goal_REMOVE)
		}
		switch {
		case descriptions[member.ID] == nil:
			node.State = "down"
		case member.Draining || slices.ContainsFunc(jobs, vacates):
			node.State = "draining"
		case slices.Contains(layout.GetDrained(), member.ID):
			node.State = "drained"
		}
		// A name that has had two data directories shows as the one that answers.
		i := slices.IndexFunc(nodes, func(other *api.ClusterStatus_Node) bool { return other.Id == node.Id })
		if i < 0 {
			nodes = append(nodes, node)
		} else if nodes[i].State == "down" && node.State != "down" {
			nodes[i] = node
		}
	}
	slices.SortFunc(nodes, func(a, b *api.ClusterStatus_Node) int { return cmp.Compare(a.Id, b.Id) })
	return nodes
}
