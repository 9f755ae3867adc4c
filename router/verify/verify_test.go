package verify_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// load creates items item-0 and up, each with the tag "common" and a few others.
func load(t testing.TB, r *router.Router, namespace string, items, tags int) {
	random := rand.New(rand.NewPCG(1, 1))
	popular := rand.NewZipf(random, 1.1, 2, uint64(tags))
	for first := 0; first < items; first += 5000 {
		batch := &api.Batch{}
		for i := first; i < min(first+5000, items); i++ {
			write := &api.ItemWrite{ContentId: fmt.Sprint("item-", i), Snippet: new("a few words about the item"), Add: []string{"common"}}
			for range 4 {
				write.Add = append(write.Add, fmt.Sprint("t", popular.Uint64()))
			}
			batch.Items = append(batch.Items, write)
		}
		must(r.WriteBatch(t.Context(), router.Caller{Namespace: namespace}, batch))
	}
}

// churn writes until stop is called. Its items are few, so that each is
// deleted and comes back, and loses and regains a tag, within one recheck.
func churn(t *testing.T, r *router.Router) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for seed := range uint64(4) {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 2))
			for ctx.Err() == nil {
				batch, caller := &api.Batch{}, router.Caller{Namespace: fmt.Sprint("churn-", seed%2)}
				for range 1 + random.IntN(20) {
					write := &api.ItemWrite{ContentId: fmt.Sprint(random.IntN(1 << random.IntN(11)))}
					if write.Delete = random.IntN(3) == 0; !write.Delete {
						write.Replace = &api.Strings{Values: []string{fmt.Sprint(random.IntN(4)), fmt.Sprint(random.IntN(400))}[:random.IntN(3)]}
						write.Scope = new(fmt.Sprint(random.IntN(2)))
					}
					batch.Items = append(batch.Items, write)
				}
				if random.IntN(4) == 0 {
					caller.IdempotencyKey = fmt.Sprint(random.Uint64())
				}
				if _, err := r.WriteBatch(ctx, caller, batch); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		writers.Wait()
	}
}

func expectClean(t testing.TB, r *router.Router) (items int64) {
	t.Helper()
	result, err := r.Verify(t.Context())
	if err != nil || !result.Ok || result.Differences != 0 || len(result.Details) > 0 {
		t.Errorf("a healthy cluster: %v, %v", result, err)
	}
	return result.GetItems()
}

// expectDetails checks that each of wanted is part of some detail.
func expectDetails(t *testing.T, r *router.Router, differences int64, wanted ...string) {
	t.Helper()
	result := must(r.Verify(t.Context()))
	details := strings.Join(result.Details, "\n")
	if result.Ok || result.Differences != differences {
		t.Errorf("ok is %t with %d differences, want %d:\n%s", result.Ok, result.Differences, differences, details)
	}
	for _, want := range wanted {
		if !strings.Contains(details, want) {
			t.Errorf("no detail says %s:\n%s", want, details)
		}
	}
}

func TestCountsTheItemsOfAllNamespaces(t *testing.T) {
	r := routertest.New(t)
	if items := expectClean(t, r); items != 0 {
		t.Errorf("%d items in an empty cluster", items)
	}
	load(t, r, "a", 30, 10)
	load(t, r, "b", 12, 10)
	must(r.WriteItem(t.Context(), router.Caller{Namespace: "a"}, &api.ItemWrite{ContentId: "item-3", Delete: true}))
	if items := expectClean(t, r); items != 41 {
		t.Errorf("%d items, want 41", items)
	}
}

func TestIsCleanUnderWrites(t *testing.T) {
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 4, MemoryBytes: 1 << 20}, 3)
	defer churn(t, r)()
	for start := time.Now(); time.Since(start) < time.Second && !t.Failed(); {
		expectClean(t, r)
	}
}

func TestStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result, err := routertest.New(t).Verify(ctx); err == nil || problem.From(err).Code != problem.Unavailable {
		t.Errorf("got %v, %v", result, err)
	}
}

func BenchmarkMillionItems(b *testing.B) {
	r, _ := routertest.Open(b, node.Config{Dir: b.TempDir()}, 0)
	load(b, r, "", 1_000_000, 100_000)
	for b.Loop() {
		expectClean(b, r)
	}
}
