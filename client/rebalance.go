package client

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
)

// Goal is what a rebalance should reach. The zero Goal evens out slots, replicas and leaders.
type Goal struct {
	action api.Rebalance_Action
	groups *int64
	node   string
}

// Groups is the goal of an even cluster with this many shard groups.
func Groups(count int) Goal { return Goal{groups: new(int64(count))} }

// Drain is the goal of a node that holds no replica, and is given none. It goes on routing.
func Drain(node string) Goal { return Goal{action: api.Rebalance_DRAIN, node: node} }

// Undrain is the goal of a drained node that holds its share again.
func Undrain(node string) Goal { return Goal{action: api.Rebalance_UNDRAIN, node: node} }

// Remove is the goal of a cluster without a node, which may be down. The node cannot return with its data.
func Remove(node string) Goal { return Goal{action: api.Rebalance_REMOVE, node: node} }

func (g Goal) call(dryRun bool) *api.Call {
	return &api.Call{Operation: &api.Call_Rebalance{Rebalance: &api.Rebalance{Action: g.action, Groups: g.groups, Node: g.node, DryRun: dryRun}}}
}

// Move is one step of a rebalance.
type Move struct {
	// Kind is "slots", "replica" or "leader".
	Kind string
	// Group gives Slots to ToGroup; or else its replica, or its leadership, goes From one node To another. Zero is the catalog.
	Group, ToGroup, Slots int
	From, To              string
	// Bytes estimates what is copied.
	Bytes int64
}

// Rebalance starts the job that reaches a goal, after those already started. It fails
// with [ErrCannotRebalance] if the goal would leave a group short of replicas, or needs one that has no majority.
func (c *Client) Rebalance(ctx context.Context, goal Goal) (Job, error) {
	result, err := c.do(ctx, founding, goal.call(false))
	return jobFrom(result.GetJob()), err
}

// PlanRebalance returns the moves that [Client.Rebalance] would make, and changes nothing.
func (c *Client) PlanRebalance(ctx context.Context, goal Goal) ([]Move, error) {
	result, err := c.do(ctx, survey, goal.call(true))
	return convert(result.GetMoves().GetMoves(), func(m *api.Move) Move {
		return Move{Kind: m.Kind, Group: int(m.Group), ToGroup: int(m.ToGroup), Slots: int(m.Slots), From: m.From, To: m.To, Bytes: int64(m.Bytes)}
	}), err
}

// Placement says how busy a tag is, and where it is served.
type Placement struct {
	ID, Name        string
	Count           int64
	WritesPerSecond float64
	Split           bool
	// Groups are the shard groups that serve it.
	Groups []int
}

// TagPlacement describes the tag with this id.
func (c *Client) TagPlacement(ctx context.Context, id string) (Placement, error) {
	return c.placeTag(ctx, recordRead, id, api.PlaceTag_DESCRIBE)
}

// SplitTag spreads a tag's searches over the groups of its items. It stays split until it has been hot and cooled.
func (c *Client) SplitTag(ctx context.Context, id string) (Placement, error) {
	return c.placeTag(ctx, repeatableWrite, id, api.PlaceTag_SPLIT)
}

// UnsplitTag gathers a tag in one group again. If it is hot, it stays whole until it has cooled.
func (c *Client) UnsplitTag(ctx context.Context, id string) (Placement, error) {
	return c.placeTag(ctx, repeatableWrite, id, api.PlaceTag_UNSPLIT)
}

func (c *Client) placeTag(ctx context.Context, access access, id string, action api.PlaceTag_Action) (Placement, error) {
	result, err := c.do(ctx, access, &api.Call{Operation: &api.Call_PlaceTag{PlaceTag: &api.PlaceTag{Id: id, Action: action}}})
	return placementFrom(result.GetPlacement()), err
}

// HotTags lists the tags that are being written, the busiest first, and then those that are split. Zero means 20.
func (c *Client) HotTags(ctx context.Context, limit int) ([]Placement, error) {
	result, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_ListHotTags{ListHotTags: &api.ListHotTags{Limit: int64(limit)}}})
	return convert(result.GetPlacements().GetTags(), placementFrom), err
}

func placementFrom(m *api.Placement) Placement {
	return Placement{
		ID: m.GetId(), Name: m.GetName(), Count: int64(m.GetCount()), WritesPerSecond: m.GetWritesPerSecond(), Split: m.GetSplit(),
		Groups: convert(m.GetGroups(), func(id uint32) int { return int(id) }),
	}
}
