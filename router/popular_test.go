package router_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestCountsEqualTheModelThroughMergesAndRestarts(t *testing.T) {
	t.Parallel()
	for seed, stripeBits := range []uint32{4, 8} {
		config := node.Config{FS: vfs.NewMem(), StripeBits: stripeBits}
		r, stop := routertest.Open(t, config, 3)
		m := newCountModel(t, r, uint64(seed))
		for round := range 9 {
			m.check()
			m.importItems(30)
			for range 30 {
				m.editItem()
			}
			m.check()
			if m.retireTag(round%3 > 0); round%4 == 3 {
				stop()
				m.Router, stop = routertest.Open(t, config, 3)
			}
		}
		m.check()
	}
}

func TestCountsHoldBeforeAndAfterSweeps(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r, _ := remoteRouter(t, n)
	m := newCountModel(t, r, 1)
	for round := range 5 {
		m.check()
		m.retireTag(round != 2)
	}
	m.check()
	awaitJobs(t, localRouter(t, n))
	m.check()
}

func TestCountIsRepeatedIfATagGoesMeanwhile(t *testing.T) {
	t.Parallel()
	r, link := remoteRouter(t, openNode(t, vfs.NewMem()))
	attach(t, r, "both", "ui", "ux", "junk")
	attach(t, r, "one", "ui")
	merge, junk := &api.MergeTag{Id: tagID(t, r, "ui"), Into: tagID(t, r, "ux")}, tagID(t, r, "junk")
	link.before.Store(new(func(ctx context.Context, request *wire.Request) error {
		if request.GetTally() != nil {
			link.before.Store(nil)
			must(r.MergeTag(ctx, anyone, merge))
			must(r.DeleteTag(ctx, anyone, &api.DeleteTag{Id: junk}))
		}
		return nil
	}))
	if tags := must(r.Popular(t.Context(), anyone, &api.Popular{Freshness: strong})).Tags; len(tags) != 1 || tags[0].Name != "ux" || tags[0].Count != 2 {
		t.Errorf("got %v, want ux on 2 items", tags)
	}
}

func TestTotalsKeepUpWithConcurrentWrites(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 7}, 2)
	const writers, items = 4, 150
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			for _, id := range numbered(fmt.Sprint(writer, "-"), items) {
				attach(t, r, id, "shared")
				must(r.Popular(t.Context(), anyone, &api.Popular{Period: "1h"}))
				search(t, r, &api.Search{Q: "shared", Related: 1})
			}
		})
	}
	wg.Wait()
	popular := must(r.Popular(t.Context(), anyone, &api.Popular{Period: "1h", Freshness: strong})).Tags
	related := search(t, r, &api.Search{Q: "shared", Related: 1, Freshness: strong}).Related
	if popular[0].Count != writers*items || related[0].Count != writers*items {
		t.Errorf("popular is %v and related %v, want %d each", popular, related, writers*items)
	}
}

func TestPopularDefaultsAndRefusals(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	attach(t, r, "a", numbered("tag", 30)...)
	popular := must(r.Popular(t.Context(), anyone, &api.Popular{Freshness: strong}))
	if popular.Period != "24h" || len(popular.Tags) != limits.DefaultPageSize {
		t.Errorf("by default, got %v", popular)
	}
	_, err := r.Popular(t.Context(), anyone, &api.Popular{Period: "2h"})
	wantCode(t, "an unknown period", err, problem.InvalidRequest)
	_, err = r.Popular(t.Context(), anyone, &api.Popular{Limit: limits.PageSize + 1})
	wantCode(t, "a limit too high", err, problem.LimitExceeded)
}

func TestCountsCrossTheNetwork(t *testing.T) {
	t.Parallel()
	m := newCountModel(t, routertest.OpenCluster(t, node.Config{StripeBits: 4}, 2).Router, 0)
	m.check()
	m.retireTag(true)
	m.check()
}
