package router_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// Power fails in the middle of concurrent writes, again and again. The small memory
// budgets keep checkpoints running, so that it also fails in the middle of those.
func TestPowerLossLosesNoAcknowledgedWrite(t *testing.T) {
	for seed, memoryBytes := range []int64{0, 64 << 10, 256 << 10} {
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			disk := vfs.NewCrashableMem()
			acknowledged := map[[2]string]bool{}
			for crash := range repeats(5, 2) {
				r, stop := routertest.Open(t, node.Config{FS: disk, StripeBits: 4, MemoryBytes: memoryBytes}, 3)
				checkSurvivors(t, r, acknowledged)
				writeUntil(t, r, crash, 50+random.IntN(500), acknowledged, func() {
					// Half of the crashes also keep some of what was never synced.
					disk = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (crash % 2), RNG: random})
				})
				stop()
			}
			r, _ := routertest.Open(t, node.Config{FS: disk}, 0)
			checkSurvivors(t, r, acknowledged)
		})
	}
}

const crashItems, crashTags = 300, 40

// writeUntil attaches tags from many goroutines, notes the first count that are
// acknowledged, and then calls crash while the others are still writing.
func writeUntil(t *testing.T, r *router.Router, round, count int, acknowledged map[[2]string]bool, crash func()) {
	var mu sync.Mutex
	var writers sync.WaitGroup
	for writer := range 16 {
		random := rand.New(rand.NewPCG(uint64(round), uint64(writer)))
		writers.Go(func() {
			for done := false; !done; {
				id, tag := fmt.Sprint("item-", random.IntN(crashItems)), fmt.Sprint("t", random.IntN(crashTags))
				if _, err := r.WriteItem(t.Context(), router.Caller{}, &api.ItemWrite{ContentId: id, Add: []string{tag}}); err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				if done = count == 0; !done {
					acknowledged[[2]string{id, tag}] = true
					if count--; count == 0 {
						crash()
					}
				}
				mu.Unlock()
			}
		})
	}
	writers.Wait()
}

// checkSurvivors checks that the items hold every acknowledged tagging, and that the index equals the items.
func checkSurvivors(t *testing.T, r *router.Router, acknowledged map[[2]string]bool) {
	t.Helper()
	lost, itemsByTag := maps.Clone(acknowledged), map[string][]string{}
	for i := range crashItems {
		item, err := r.GetItem(t.Context(), router.Caller{}, &api.GetItem{ContentId: fmt.Sprint("item-", i)})
		if err != nil {
			t.Fatal(err)
		}
		for _, tag := range tagNames(item) {
			delete(lost, [2]string{item.ContentId, tag})
			itemsByTag[tag] = append(itemsByTag[tag], item.ContentId)
		}
	}
	if len(lost) > 0 {
		t.Fatalf("lost %d acknowledged taggings: %v", len(lost), lost)
	}
	for tag, want := range itemsByTag {
		slices.Sort(want)
		// The strong search counts on the stripes, and the default one at the home.
		for _, strong := range []bool{true, false} {
			result := search(t, r, &api.Search{All: []string{tag}, Limit: new(int64(1000)), Count: true, Freshness: &api.Freshness{Strong: strong}})
			if got := slices.Sorted(slices.Values(hitIDs(result))); !slices.Equal(got, want) || result.Count != uint64(len(want)) {
				t.Fatalf("the index has %s on %d items %v, but the records on %v", tag, result.Count, got, want)
			}
		}
	}
}
