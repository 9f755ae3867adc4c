package node

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/complete"
)

// completer is what the catalog's leader derives for autocomplete: an index of each
// namespace that has been asked about, and the counts that rank their tags. Requests
// bring both up to date, so an idle node does nothing.
type completer struct {
	namespaces sync.Map      // of *names, by number
	pruned     atomic.Uint64 // the dictionary's version when deleted namespaces were last dropped
	usage      usage
	updates    singleflight.Group
}

func (n *Node) complete(ctx context.Context, r *replica, request *wire.Request) (*wire.Reply, error) {
	var found *wire.Completions
	var err error
	switch read := request.GetComplete(); {
	case read.GetNames() != nil && r.shard == nil:
		found, err = n.completeNames(ctx, r, read.GetNames())
	case read.GetCounts() != nil:
		if err = r.catchUp(ctx, request.MinIndex); err == nil {
			found, err = r.shard.ReadCounts(ctx, read.GetCounts(), rand.Uint64())
		}
	default:
		err = wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", read.Read)
	}
	return &wire.Reply{Completions: found}, err
}

func (n *Node) completeNames(ctx context.Context, r *replica, read *wire.Complete_Names) (*wire.Completions, error) {
	// No lease covers a new tag, so only a barrier shows that none is missing.
	if _, err := r.log.Barrier(ctx); err != nil {
		return nil, err
	}
	index, err := n.currentNames(ctx, read.Namespace)
	if err != nil {
		return nil, err
	}
	query := complete.Query{Text: read.Text, Limit: int(read.Limit), Enough: int(read.Enough)}
	var found complete.Matches
	if len(read.Among) > 0 {
		found = index.SearchAmong(query, read.Among)
	} else {
		if err := n.followCounts(ctx, read.MinIndexes, read.AwaitCounts); err != nil {
			return nil, err
		}
		found = index.Search(query)
	}
	return &wire.Completions{Prefixed: found.Prefixed, Mistyped: found.Mistyped}, nil
}

// startUpdate runs update unless one with the same key is running. It outlives the
// request that starts it, since a first one may take longer than any request waits.
func (n *Node) startUpdate(key string, update func() error) <-chan singleflight.Result {
	return n.completer.updates.DoChan(key, func() (any, error) {
		if !n.serving.TryRLock() {
			return nil, n.life.Err()
		}
		defer n.serving.RUnlock()
		return nil, update()
	})
}

// updateUntil waits for as many updates as it takes for done to hold.
func (n *Node) updateUntil(ctx context.Context, key string, update func() error, done func() bool) error {
	for !done() {
		select {
		case result := <-n.startUpdate(key, update):
			if result.Err != nil {
				return result.Err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
