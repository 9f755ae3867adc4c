package router

import (
	"context"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Serving returns nil if some requests can be served: the catalog answers, and so does a shard group.
func (r *Router) Serving(ctx context.Context) error {
	if err := r.barrier(ctx, place.Catalog); err != nil {
		return explain(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	groups := r.cluster.Known().ShardGroups()
	answers := make(chan error, len(groups))
	for _, group := range groups {
		go func() { answers <- r.barrier(ctx, group.Id) }()
	}
	var err error
	for range groups {
		if err = <-answers; err == nil {
			break
		}
	}
	return explain(err)
}

func (r *Router) barrier(ctx context.Context, group uint32) error {
	_, err := r.cluster.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_Barrier{Barrier: &wire.Barrier{}}})
	return err
}
