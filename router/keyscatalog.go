package router

import (
	"context"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/shard/catalog"
)

// KeyCatalog returns the stored keys, for a guard to check requests against.
func (r *Router) KeyCatalog() auth.Catalog { return keyCatalog{r} }

type keyCatalog struct{ router *Router }

func (k keyCatalog) CheckInitialized(ctx context.Context) error {
	if c := k.router.cluster; c.Known() == nil && c.Discover(ctx) == cluster.ErrNotInitialized {
		return problem.New(problem.NotInitialized, "%s", cluster.ErrNotInitialized.Detail)
	}
	return nil
}

func (k keyCatalog) ReadKeys(ctx context.Context) ([]*wire.Key, error) {
	reply, err := k.router.cluster.Call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadKeys{ReadKeys: &wire.Empty{}}})
	return reply.GetKeys().GetKeys(), explain(err)
}

func (k keyCatalog) AddKey(ctx context.Context, key *wire.Key) (*wire.Key, error) {
	stored, err := k.router.changeKeys(ctx, &wire.ChangeKeys{Change: &wire.ChangeKeys_Add{Add: key}})
	if err == nil && stored == nil {
		return nil, problem.New(problem.LimitExceeded, "the cluster has %d keys, which is the limit. Revoke one first", catalog.MaxKeys)
	}
	return stored, err
}

// changeKeys returns the key that the change concerned, or nil.
func (r *Router) changeKeys(ctx context.Context, change *wire.ChangeKeys) (*wire.Key, error) {
	reply, err := r.cluster.Call(ctx, wire.Propose(place.Catalog, &wire.Command_ChangeKeys{ChangeKeys: change}))
	if keys := reply.GetKeys().GetKeys(); len(keys) > 0 {
		return keys[0], nil
	}
	return nil, explainWrite(err, false)
}
