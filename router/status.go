package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// lagWait is how long Status gives a round to measure the index lag.
const lagWait = time.Second

// Status describes the cluster. It asks each node directly, so it works without a majority.
func (r *Router) Status(ctx context.Context) (*api.ClusterStatus, error) {
	members, descriptions := r.callRoll(ctx)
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
		Initialized: layout != nil, Healthy: layout != nil, Nodes: describeNodes(layout, members, jobs), JobsRunning: int64(len(jobs)),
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
func describeNodes(layout *wire.Layout, members []cluster.Member, jobs []*wire.Job) (nodes []*api.ClusterStatus_Node) {
	for _, member := range withReplicaHolders(layout, members) {
		node := &api.ClusterStatus_Node{Id: cluster.NameOf(member.ID), State: "up", Zone: member.Zone, Address: member.PeerAddr}
		vacates := func(job *wire.Job) bool {
			return job.Goal.GetNode() == member.ID && (job.Goal.Action == wire.Goal_DRAIN || job.Goal.Action == wire.Goal_REMOVE)
		}
		switch {
		case !member.Up:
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
