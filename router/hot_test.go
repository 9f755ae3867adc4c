package router_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func createTag(t *testing.T, r *router.Router, name string) string {
	return must(r.CreateTag(t.Context(), anyone, &api.CreateTag{Name: name})).Tag.Id
}

func awaitSplit(t *testing.T, r *router.Router, id string, split bool, meanwhile func()) *api.Placement {
	t.Helper()
	for began := time.Now(); ; meanwhile() {
		placement := must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: id}))
		if placement.Split == split {
			return placement
		}
		if time.Since(began) > time.Minute {
			t.Fatalf("split is not %t: %v", split, placement)
		}
	}
}

func TestLargeTagsSplitAndJoinByThemselves(t *testing.T) {
	t.Parallel()
	config := node.Config{FS: vfs.NewMem(), StripeBits: 2, Split: hot.Thresholds{Items: 100, LookEvery: 5 * time.Millisecond}}
	r, _ := routertest.Open(t, config, 4)
	big, small := createTag(t, r, "big"), createTag(t, r, "small")
	for _, id := range numbered("item-", 120) {
		attach(t, r, id, "big")
	}
	attach(t, r, "item-1", "small")
	if placement := awaitSplit(t, r, big, true, pause); len(placement.Groups) != 4 || placement.Count != 120 {
		t.Errorf("the split tag is %v", placement)
	}
	if listed := must(r.HotTags(t.Context(), anyone, &api.ListHotTags{Limit: 1000})).Tags; len(listed) == 0 || len(listed) > 2 {
		t.Errorf("the hot tags are %v", listed)
	}
	// An operator's choice holds against the thresholds.
	must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: big, Action: api.PlaceTag_UNSPLIT}))
	must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: small, Action: api.PlaceTag_SPLIT}))
	for i := range 20 {
		attach(t, r, fmt.Sprint("more-", i), "big")
		pause()
	}
	awaitSplit(t, r, big, false, func() { t.Fatal("the tag was split again") })
	awaitSplit(t, r, small, true, func() { t.Fatal("the tag was joined again") })

	must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: big, Action: api.PlaceTag_SPLIT}))
	time.Sleep(50 * time.Millisecond) // for the pin to lapse, since the thresholds agree
	for _, id := range numbered("item-", 100) {
		must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: id, Delete: true}))
	}
	if placement := awaitSplit(t, r, big, false, pause); len(placement.Groups) != 1 || placement.Count != 40 {
		t.Errorf("the joined tag is %v", placement)
	}
}

func TestBusyTagsSplitAndJoinByThemselves(t *testing.T) {
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), Split: hot.Thresholds{WritesPerSecond: 5, LookEvery: 100 * time.Millisecond}}, 2)
	busy, writes := createTag(t, r, "busy"), 0
	awaitSplit(t, r, busy, true, func() { writes++; attach(t, r, fmt.Sprint("item-", writes), "busy") })
	if listed := must(r.HotTags(t.Context(), anyone, &api.ListHotTags{})).Tags; len(listed) != 1 || listed[0].Name != "busy" || listed[0].WritesPerSecond == 0 {
		t.Errorf("the hot tags are %v", listed)
	}
	if placement := awaitSplit(t, r, busy, false, pause); placement.Count != uint64(writes) {
		t.Errorf("after %d writes, the tag is %v", writes, placement)
	}
}

func TestSplitsAndJoinsRacingWithWritesMatchTheModel(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 3, MemoryBytes: 1 << 20}, 3)
	tr := &trial{T: t, random: rand.New(rand.NewPCG(4, 4)), model: newModel(), items: 300, router: r}
	tr.whileReshaping(0, func() {
		for range repeats(60, 6) {
			for range 5 {
				tr.writeBatch(40)
			}
			tr.compareSearches(4)
		}
		if result := must(r.Verify(t.Context())); !result.Ok {
			t.Errorf("verify: %v", result)
		}
	})
}

// The watcher first meets this tag in the list of split ones, which does not give its namespace.
func TestATagSplitByHandKeepsItsItemsThroughLaterSplits(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), Split: hot.Thresholds{Items: 60, LookEvery: 10 * time.Millisecond}}, 2)
	id, writes := createTag(t, r, "growing"), 0
	must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: id, Action: api.PlaceTag_SPLIT}))
	time.Sleep(300 * time.Millisecond) // for it to count as cool, so that the next pin lapses
	attach(t, r, "first", "growing")
	must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: id, Action: api.PlaceTag_UNSPLIT}))
	awaitSplit(t, r, id, true, func() { writes++; attach(t, r, fmt.Sprint("item-", writes), "growing"); pause() })
	if placement := must(r.PlaceTag(t.Context(), anyone, &api.PlaceTag{Id: id, Action: api.PlaceTag_UNSPLIT})); placement.Count != uint64(1+writes) {
		t.Errorf("after %d writes, the tag is %v", 1+writes, placement)
	}
}
