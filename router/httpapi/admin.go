package httpapi

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

type initInput struct {
	Groups   int64 `json:"groups,omitzero" doc:"Shard groups; by default one for each node, and at least 2."`
	Replicas int64 `json:"replicas,omitzero" default:"3" doc:"Replicas of each group."`
}

type clusterStatus struct {
	Initialized bool          `json:"initialized"`
	Healthy     bool          `json:"healthy" doc:"Every group, the catalog too, has a leader and all its replicas up and caught up."`
	Nodes       []nodeStatus  `json:"nodes"`
	Catalog     groupStatus   `json:"catalog"`
	Groups      []groupStatus `json:"groups" doc:"The shard groups."`
	JobsRunning int64         `json:"jobs_running"`
	IndexLagMs  int64         `json:"index_lag_ms" doc:"How far searches trail writes, at most."`
}

type nodeStatus struct {
	ID      string `json:"id"`
	State   string `json:"state" enum:"up,draining,drained,down"`
	Zone    string `json:"zone"`
	Address string `json:"address" doc:"Where other nodes reach it."`
}

type groupStatus struct {
	ID       uint32   `json:"id"`
	Leader   string   `json:"leader" doc:"A node's id, or empty."`
	Replicas []string `json:"replicas"`
	Behind   []string `json:"behind" doc:"The replicas that are down or not caught up."`
	Slots    uint32   `json:"slots" doc:"How many of the 256 slots it owns."`
	Term     uint64   `json:"term" doc:"Rises with every election."`
}

func clusterOf(m *api.ClusterStatus) clusterStatus {
	return clusterStatus{
		Initialized: m.GetInitialized(), Healthy: m.GetHealthy(),
		Nodes: convert(m.GetNodes(), func(node *api.ClusterStatus_Node) nodeStatus {
			return nodeStatus{ID: node.Id, State: node.State, Zone: node.Zone, Address: node.Address}
		}),
		Catalog: groupOf(m.GetCatalog()), Groups: convert(m.GetGroups(), groupOf),
		JobsRunning: m.GetJobsRunning(), IndexLagMs: m.GetIndexLagMs(),
	}
}

func groupOf(m *api.ClusterStatus_Group) groupStatus {
	return groupStatus{
		ID: m.GetId(), Leader: m.GetLeader(), Replicas: m.GetReplicas(), Behind: m.GetBehind(), Slots: m.GetSlots(), Term: m.GetTerm(),
	}
}

func (s *server) initCluster(ctx context.Context, _ *call, in *initInput) (clusterStatus, error) {
	status, err := s.router.Init(ctx, &api.Init{Groups: in.Groups, Replicas: in.Replicas})
	if err == nil {
		err = s.access.StoreAdminKey(ctx)
	}
	return clusterOf(status), err
}

func (s *server) getCluster(ctx context.Context, _ *call, _ *noInput) (clusterStatus, error) {
	status, err := s.router.Status(ctx)
	return clusterOf(status), err
}

type verifyInput struct {
	Repair bool `json:"repair,omitzero" doc:"Rebuilds the derived rows, and the outvoted replicas, that differ."`
}

type verifyResult struct {
	OK          bool     `json:"ok"`
	Items       int64    `json:"items" doc:"Items checked, in all namespaces."`
	Differences int64    `json:"differences"`
	Repaired    int64    `json:"repaired" doc:"The differences that a repair mended. They are not among differences."`
	Details     []string `json:"details" doc:"The first differences, in words."`
}

// verify runs for as long as its client waits.
func (s *server) verify(_ context.Context, c *call, in *verifyInput) (verifyResult, error) {
	run := s.router.Verify
	if in.Repair {
		run = s.router.Repair
	}
	m, err := run(c.r.Context())
	return verifyResult{OK: m.GetOk(), Items: m.GetItems(), Differences: m.GetDifferences(), Repaired: m.GetRepaired(), Details: m.GetDetails()}, err
}
