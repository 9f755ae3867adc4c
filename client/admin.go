package client

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// ClusterStatus describes a cluster, as one router sees it.
type ClusterStatus struct {
	Initialized bool
	// Healthy means that every group, the catalog too, has a leader and all its replicas up and caught up.
	Healthy bool
	Nodes   []NodeStatus
	Catalog GroupStatus
	// Groups are the shard groups.
	Groups      []GroupStatus
	JobsRunning int
	// IndexLag is how far searches trail writes, at most.
	IndexLag time.Duration
}

// NodeStatus describes a node.
type NodeStatus struct {
	ID string
	// State is "up", "draining", "drained" or "down".
	State string
	Zone  string
	// Address is where other nodes reach it.
	Address string
}

// GroupStatus describes a Raft group. It names nodes by their ids.
type GroupStatus struct {
	ID int
	// Leader is empty if there is none.
	Leader   string
	Replicas []string
	// Behind lists the replicas that are down or not caught up.
	Behind []string
	Slots  int
	// Term rises with every election.
	Term uint64
}

// VerifyResult is what [Client.Verify] found.
type VerifyResult struct {
	OK bool
	// Items counts those checked, in all namespaces.
	Items       int64
	Differences int64
	// Repaired counts the differences that [Client.Repair] mended. They are not among Differences.
	Repaired int64
	// Details describes the first differences.
	Details []string
}

// Init founds the cluster on the nodes that are up, and returns once it serves.
// Zero means the default: a shard group for each node, and three replicas.
func (c *Client) Init(ctx context.Context, groups, replicas int) (ClusterStatus, error) {
	init := &api.Init{Groups: int64(groups), Replicas: int64(replicas)}
	result, err := c.do(ctx, founding, &api.Call{Operation: &api.Call_Init{Init: init}})
	return clusterFrom(result.GetCluster()), err
}

// Cluster describes the cluster. It also works before [Client.Init], and without a majority.
func (c *Client) Cluster(ctx context.Context) (ClusterStatus, error) {
	result, err := c.do(ctx, survey, &api.Call{Operation: &api.Call_GetCluster{GetCluster: &api.GetCluster{}}})
	return clusterFrom(result.GetCluster()), err
}

// Verify compares the index with the item records, and replicas with each other.
// Differences are no error: check [VerifyResult.OK]. It has no default deadline and is not retried.
func (c *Client) Verify(ctx context.Context) (VerifyResult, error) { return c.verify(ctx, false) }

// Repair is [Client.Verify] that also rebuilds the derived rows, and the outvoted replicas, that differ.
func (c *Client) Repair(ctx context.Context) (VerifyResult, error) { return c.verify(ctx, true) }

func (c *Client) verify(ctx context.Context, repair bool) (VerifyResult, error) {
	server, err := c.liveServer(ctx)
	if err != nil {
		return VerifyResult{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := server.Verify(ctx, &api.VerifyRequest{Repair: repair})
	if err != nil {
		return VerifyResult{}, unreachable(streamError(ctx, err, nil))
	}
	answer, err := stream.Recv()
	if err != nil {
		return VerifyResult{}, unreachable(streamError(ctx, err, stream.Trailer()))
	}
	if answer.Problem != nil {
		return VerifyResult{}, errorFrom(answer.Problem)
	}
	m := answer.Result
	return VerifyResult{OK: m.GetOk(), Items: m.GetItems(), Differences: m.GetDifferences(), Repaired: m.GetRepaired(), Details: m.GetDetails()}, nil
}

func clusterFrom(m *api.ClusterStatus) ClusterStatus {
	return ClusterStatus{
		Initialized: m.GetInitialized(), Healthy: m.GetHealthy(),
		Nodes: convert(m.GetNodes(), func(node *api.ClusterStatus_Node) NodeStatus {
			return NodeStatus{ID: node.Id, State: node.State, Zone: node.Zone, Address: node.Address}
		}),
		Catalog: groupFrom(m.GetCatalog()), Groups: convert(m.GetGroups(), groupFrom),
		JobsRunning: int(m.GetJobsRunning()), IndexLag: time.Duration(m.GetIndexLagMs()) * time.Millisecond,
	}
}

func groupFrom(m *api.ClusterStatus_Group) GroupStatus {
	return GroupStatus{
		ID: int(m.GetId()), Leader: m.GetLeader(), Replicas: m.GetReplicas(), Behind: m.GetBehind(),
		Slots: int(m.GetSlots()), Term: m.GetTerm(),
	}
}
