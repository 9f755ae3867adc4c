package router_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
)

// A move is held before each step. Meanwhile one router has the layout from before it, and
// another, which no catalog can correct, has that from after it.
func TestRoutersBehindOrAheadOfAMoveNeverAnswerShort(t *testing.T) {
	t.Parallel()
	const items = 1000 // a few in each slot
	steps := []string{"receive", "copy", "freeze", "commit", "activate", "drop", "finish"}
	reached, proceed := make(chan string), make(chan struct{})
	n := must(node.OpenAlone(t.Context(), node.Config{
		Dir: "data", FS: vfs.NewMem(), StripeBits: 1, Logger: slog.New(slog.DiscardHandler),
		Reached: func(step string) {
			select {
			case reached <- step:
				<-proceed
			case <-proceed:
			}
		},
	}, 2))
	t.Cleanup(func() { _ = n.Close() })
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()
	routerWith := func(layout *wire.Layout) *router.Router {
		view := cluster.New("", n.Cluster().Members())
		view.Learn(layout)
		r := router.New(view)
		t.Cleanup(r.Close)
		return r
	}
	before := n.Cluster().Known()
	current := routerWith(before)
	for i := range items {
		attach(t, current, fmt.Sprint("item-", i), "a")
	}
	// ask returns whether every call was answered. An answer must be whole, and a refusal say "unavailable".
	ask := func(r *router.Router, when string, patience time.Duration) (answered bool) {
		answered = true
		for _, strong := range []bool{true, false} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			result, err := r.Search(ctx, router.Caller{}, &api.Search{Q: "a", Count: true, Limit: new(int64(items)), Freshness: &api.Freshness{Strong: strong}})
			if cancel(); err != nil {
				wantCode(t, when, err, problem.Unavailable)
				answered = false
			} else if result.Count != items || len(hits(result)) != items {
				t.Errorf("%s: counted %d and found %d of %d items", when, result.Count, len(hits(result)), items)
			}
		}
		return answered
	}
	ask(current, "before the move", time.Minute)
	// These have a watermark, so their default searches go straight to the groups that they take for owners.
	stale, early := map[string]*router.Router{}, cluster.New("", n.Cluster().Members())
	for _, step := range steps {
		stale[step] = routerWith(before)
		ask(stale[step], "before the move", time.Minute)
	}
	early.Learn(before)
	eager := router.New(early)
	t.Cleanup(eager.Close)
	ask(eager, "before the move", time.Minute)

	job := startRebalance(t, current, &api.Rebalance{Groups: new(int64(1))})
	for i, step := range steps {
		for <-reached != step {
			proceed <- struct{}{}
		}
		if i == 0 {
			after := n.Cluster().Known().Next()
			for _, slot := range after.Move.Slots {
				after.Owners[slot] = after.Move.To
			}
			after.Epoch += 1000
			early.Learn(after)
		}
		for r, serves := range map[*router.Router]bool{stale[step]: step != "commit" && step != "activate", eager: step == "drop" || step == "finish"} {
			patience := 50 * time.Millisecond
			if serves {
				patience = time.Minute
			}
			if answered := ask(r, "before "+step, patience); answered != serves {
				t.Errorf("before %s, the router that is ahead=%t answered=%t", step, r == eager, answered)
			}
		}
		proceed <- struct{}{}
	}
	release()
	if during(t, current, job, pause); !ask(routerWith(before), "after the group has gone", time.Minute) {
		t.Error("a router with the first layout did not recover")
	}
}
