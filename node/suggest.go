package node

import (
	"container/list"
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/suggest"
	"github.com/tagshard/tagshard/shard"
)

const (
	// suggesterBytes bounds a replica's indexes, over all namespaces.
	suggesterBytes = 64 << 20
	// keptIndexes stay whatever their size, since one suggestion may need them both.
	keptIndexes = 2
)

// suggester holds the indexes of the stripes that were last asked for suggestions.
// Requests build them and bring them up to date, so writes do no work for them.
type suggester struct {
	mu      sync.Mutex
	indexes map[stripeKey]*list.Element
	byUse   list.List // of *stripeIndex, the last used first
	bytes   int
}

type stripeKey struct{ namespace, stripe uint32 }

type stripeIndex struct {
	key     stripeKey
	charged int // its share of the suggester's bytes, under the suggester's lock

	mu    sync.RWMutex
	index suggest.Index
	// lacks is the first log index that may not show in the index.
	lacks uint64
}

func (r *replica) suggest(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	if err := r.catchUp(ctx, request.MinIndex); err != nil {
		return nil, err
	}
	ask := request.GetSuggest()
	if err := r.shard.CheckStripe(ask.Namespace, ask.Stripe); err != nil {
		return nil, err
	}
	s := r.suggester.use(stripeKey{ask.Namespace, ask.Stripe})
	if err := r.suggester.refresh(s, r.shard, request.MinIndex); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &wire.Reply{Suggestions: s.index.Answer(ask)}, nil
}

func (g *suggester) use(key stripeKey) *stripeIndex {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.indexes == nil {
		g.indexes = map[stripeKey]*list.Element{}
	}
	if g.indexes[key] == nil {
		g.indexes[key] = g.byUse.PushFront(&stripeIndex{key: key})
	}
	g.byUse.MoveToFront(g.indexes[key])
	return g.indexes[key].Value.(*stripeIndex)
}

// refresh makes an index show the log up to minIndex, which the group has applied.
func (g *suggester) refresh(s *stripeIndex, group *shard.Group, minIndex uint64) error {
	s.mu.RLock()
	fresh := s.lacks > minIndex
	s.mu.RUnlock()
	if fresh {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lacks > minIndex {
		return nil
	}
	applied := group.Applied()
	pages, err := group.ReadPages(s.key.namespace, s.key.stripe)
	if err == nil {
		s.index.Update(pages)
		s.lacks = applied + 1
	}
	g.charge(s, s.index.Bytes())
	return err
}

// charge notes an index's size, and drops the indexes longest unused until the rest fit.
func (g *suggester) charge(s *stripeIndex, bytes int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if held := g.indexes[s.key]; held == nil || held.Value != s {
		return
	}
	g.bytes, s.charged = g.bytes+bytes-s.charged, bytes
	for g.bytes > suggesterBytes && g.byUse.Len() > keptIndexes {
		oldest := g.byUse.Remove(g.byUse.Back()).(*stripeIndex)
		delete(g.indexes, oldest.key)
		g.bytes -= oldest.charged
	}
}
