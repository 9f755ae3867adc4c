package router

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// PlaceTag says where a tag is served, once it has split it or joined it if that is asked for.
// The choice overrides the thresholds until they come to agree with it.
func (r *Router) PlaceTag(ctx context.Context, caller Caller, request *api.PlaceTag) (*api.Placement, error) {
	tag, err := r.findTag(ctx, caller, request.Id)
	if err != nil {
		return nil, explain(err)
	}
	// The count should show what the caller has just written.
	if _, err := r.watermarks.Await(ctx, r.watermarks.NextRound()); err != nil {
		return nil, explain(err)
	}
	var home *wire.Heat
	switch reshape := (&wire.Reshape{Term: tag.Number, Namespace: tag.Namespace}); request.Action {
	case api.PlaceTag_SPLIT:
		reshape.Action, reshape.Pin = wire.Reshape_SPLIT, new(wire.Reshape_KEEP_SPLIT)
		home, err = r.cluster.Reshape(ctx, reshape)
	case api.PlaceTag_UNSPLIT:
		reshape.Action, reshape.Pin = wire.Reshape_JOIN, new(wire.Reshape_KEEP_WHOLE)
		home, err = r.cluster.Reshape(ctx, reshape)
	default:
		home, err = r.cluster.DescribeHome(ctx, tag.Number)
	}
	if err != nil {
		return nil, explainWrite(err, request.Action != api.PlaceTag_DESCRIBE)
	}
	return r.describePlacement(tag.Term, home), nil
}

// HotTags lists a namespace's tags that are being written, the busiest first, and then those that are split.
func (r *Router) HotTags(ctx context.Context, caller Caller, list *api.ListHotTags) (*api.Placements, error) {
	if err := checkPageSize(list.Limit); err != nil {
		return nil, err
	}
	tags, err := r.hotTags(ctx, caller, int(cmp.Or(list.Limit, limits.DefaultPageSize)))
	return &api.Placements{Tags: tags}, explain(err)
}

// otherTerms leaves room in a group's answer for the busy terms that are not tags: services, scopes and "all items".
const otherTerms = 256

func (r *Router) hotTags(ctx context.Context, caller Caller, limit int) (tags []*api.Placement, err error) {
	namespace, err := r.namespace(ctx, caller)
	if err != nil || namespace == 0 {
		return nil, err
	}
	var mu sync.Mutex
	var homes []*wire.Heat
	err = r.cluster.EverySlot(ctx, func(group uint32, slots []byte) error {
		read := &wire.ReadHeat{Slots: slots, Namespace: namespace, Limit: uint32(limit + otherTerms)}
		reply, err := r.cluster.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_ReadHeat{ReadHeat: read}})
		mu.Lock()
		defer mu.Unlock()
		homes = append(homes, reply.GetHeats()...)
		return err
	})
	slices.SortFunc(homes, func(a, b *wire.Heat) int {
		return cmp.Or(cmp.Compare(b.ChangesPerSecond, a.ChangesPerSecond), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Term, b.Term))
	})
	for chunk := range slices.Chunk(homes, limit) {
		if err != nil || len(tags) >= limit {
			break
		}
		numbers := make([]uint32, len(chunk))
		for i, home := range chunk {
			numbers[i] = home.Term
		}
		found, failed := r.terms.Numbered(ctx, numbers)
		for i, tag := range found {
			if tag != nil && tag.Kind == wire.Term_TAG && tag.Namespace == namespace && tag.Number == numbers[i] {
				tags = append(tags, r.describePlacement(tag.Term, chunk[i]))
			}
		}
		err = failed
	}
	return tags[:min(len(tags), limit)], err
}

// describePlacement names the group of the tag's home and, if it is split, those of its stripes.
func (r *Router) describePlacement(tag *wire.Term, home *wire.Heat) *api.Placement {
	layout := r.cluster.Known()
	placement := &api.Placement{
		Id: tag.Id, Name: tag.Name, Count: home.Count, WritesPerSecond: math.Round(10*home.ChangesPerSecond) / 10,
		Split: home.Shape != wire.Heat_WHOLE, Groups: []uint32{layout.Owners[place.Home(tag.Number)]},
	}
	if placement.Split {
		var slots place.Set
		for stripe := range home.Newest>>layout.StripeBits + 1 {
			slots.Add(place.Stripe(tag.Namespace, stripe))
		}
		for slot := range slots.All() {
			placement.Groups = append(placement.Groups, layout.Owners[slot])
		}
		slices.Sort(placement.Groups)
		placement.Groups = slices.Compact(placement.Groups)
	}
	return placement
}
