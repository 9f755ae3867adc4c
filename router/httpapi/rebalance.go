package httpapi

import (
	"context"
	"net/http"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router/auth"
)

func (s *server) rebalanceRoutes() []route {
	const node, tag = "/admin/v1/nodes/{node}", "/admin/v1/tags/{tag_id}"
	accepted := []int{http.StatusAccepted, http.StatusOK}
	return []route{
		jsonRoute(auth.Rebalance, "POST", "/admin/v1/rebalance", "Rebalance", s.rebalance, accepted...),
		jsonRoute(auth.Rebalance, "POST", node+"/drain", "Drain node", s.changeNode(api.Rebalance_DRAIN), accepted...),
		jsonRoute(auth.Rebalance, "DELETE", node+"/drain", "Undrain node", s.changeNode(api.Rebalance_UNDRAIN), accepted...),
		jsonRoute(auth.Rebalance, "DELETE", node, "Remove node", s.changeNode(api.Rebalance_REMOVE), accepted...),
		jsonRoute(auth.PlaceTags, "GET", "/admin/v1/hot-tags", "List hot tags", s.hotTags),
		jsonRoute(auth.PlaceTags, "GET", tag, "Get tag placement", s.placeTag(api.PlaceTag_DESCRIBE)),
		jsonRoute(auth.PlaceTags, "POST", tag+"/split", "Split tag", s.placeTag(api.PlaceTag_SPLIT)),
		jsonRoute(auth.PlaceTags, "POST", tag+"/unsplit", "Unsplit tag", s.placeTag(api.PlaceTag_UNSPLIT)),
	}
}

type rebalanceInput struct {
	Groups *int64 `json:"groups,omitzero" doc:"The number of shard groups to end with. Absent keeps the number."`
	DryRun bool   `json:"dry_run,omitzero" doc:"Lists the moves, and changes nothing."`
}

type nodeInput struct {
	DryRun bool `json:"dry_run,omitzero" doc:"Lists the moves, and changes nothing."`
}

type rebalanceResult struct {
	Job   string `json:"job,omitzero" doc:"An id for /admin/v1/jobs. A dry run has none."`
	Moves []move `json:"moves,omitzero" doc:"Only a dry run has these."`
}

type move struct {
	Kind    string `json:"kind" enum:"slots,replica,leader"`
	Group   uint32 `json:"group" doc:"Zero is the catalog."`
	ToGroup uint32 `json:"to_group" doc:"For slots: the group that takes them."`
	Slots   uint32 `json:"slots" doc:"For slots: how many."`
	From    string `json:"from" doc:"For a replica or a leader: the node that gives it up."`
	To      string `json:"to"`
	Bytes   uint64 `json:"bytes" doc:"An estimate of what is copied."`
}

func (s *server) rebalance(ctx context.Context, c *call, in *rebalanceInput) (rebalanceResult, error) {
	return s.startRebalance(ctx, c, &api.Rebalance{Groups: in.Groups, DryRun: in.DryRun})
}

func (s *server) changeNode(action api.Rebalance_Action) func(context.Context, *call, *nodeInput) (rebalanceResult, error) {
	return func(ctx context.Context, c *call, in *nodeInput) (rebalanceResult, error) {
		return s.startRebalance(ctx, c, &api.Rebalance{Action: action, Node: c.subject, DryRun: in.DryRun})
	}
}

func (s *server) startRebalance(ctx context.Context, c *call, request *api.Rebalance) (rebalanceResult, error) {
	job, moves, err := s.router.Rebalance(ctx, request)
	if !request.DryRun {
		return rebalanceResult{Job: job.GetId()}, err
	}
	c.status = http.StatusOK
	return rebalanceResult{Moves: convert(moves.GetMoves(), func(m *api.Move) move {
		return move{Kind: m.Kind, Group: m.Group, ToGroup: m.ToGroup, Slots: m.Slots, From: m.From, To: m.To, Bytes: m.Bytes}
	})}, err
}

type placement struct {
	ID              string   `json:"id"`
	Name            string   `json:"name"`
	Count           uint64   `json:"count"`
	WritesPerSecond float64  `json:"writes_per_second" doc:"Taggings added and removed, over the last few seconds."`
	Split           bool     `json:"split"`
	Groups          []uint32 `json:"groups" doc:"The shard groups that serve it."`
}

func placementOf(m *api.Placement) placement {
	return placement{ID: m.GetId(), Name: m.GetName(), Count: m.GetCount(), WritesPerSecond: m.GetWritesPerSecond(), Split: m.GetSplit(), Groups: m.GetGroups()}
}

func (s *server) placeTag(action api.PlaceTag_Action) func(context.Context, *call, *noInput) (placement, error) {
	return func(ctx context.Context, c *call, _ *noInput) (placement, error) {
		m, err := s.router.PlaceTag(ctx, c.caller, &api.PlaceTag{Id: c.tagID, Action: action})
		return placementOf(m), err
	}
}

type hotTagsInput struct {
	Limit int64 `json:"limit,omitzero" default:"20"`
}

type hotTagList struct {
	Tags []placement `json:"tags" doc:"The busiest first, and then those that are split."`
}

func (s *server) hotTags(ctx context.Context, c *call, in *hotTagsInput) (hotTagList, error) {
	m, err := s.router.HotTags(ctx, c.caller, &api.ListHotTags{Limit: in.Limit})
	return hotTagList{Tags: convert(m.GetTags(), placementOf)}, err
}
