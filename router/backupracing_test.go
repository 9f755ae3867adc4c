package router_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// raceBackup takes backups while items are written and tags merged, until done says that it has seen
// enough. Each must restore exactly, with every write that was acknowledged before it began.
func raceBackup(t *testing.T, source *router.Router, done func() bool) {
	ctx := t.Context()
	putMany(t, source, anyone, numbered("seed", 300), "kept", "t0")
	var written, merges atomic.Int64
	var stop atomic.Bool
	var racing sync.WaitGroup
	finish := func() { stop.Store(true); racing.Wait() }
	defer finish()
	racing.Go(func() {
		for i := int64(0); !stop.Load(); i++ {
			attach(t, source, fmt.Sprint("item", i), "kept", fmt.Sprint("t", merges.Load()), fmt.Sprint("rare", i%50))
			written.Store(i + 1)
		}
	})
	racing.Go(func() {
		for i := int64(0); !stop.Load() && i < 200; i++ {
			must(source.MergeTag(ctx, anyone, &api.MergeTag{Id: tagID(t, source, fmt.Sprint("t", i)), Into: tagID(t, source, fmt.Sprint("t", i+1))}))
			merges.Store(i + 1)
			sweep := must(source.DeleteTag(ctx, anyone, &api.DeleteTag{Id: tagID(t, source, fmt.Sprint("rare", rand.N(50)))}))
			for must(source.GetJob(ctx, sweep.Id)).State == "running" {
				time.Sleep(time.Millisecond)
			}
		}
	})
	files := map[int][]byte{}
	for len(files) == 0 || !done() {
		acknowledged, mergesBefore := int(written.Load()), merges.Load()
		files[acknowledged] = takeBackup(t, source, func(parts int) {
			for parts == 100 && merges.Load() < min(mergesBefore+2, 200) {
				time.Sleep(time.Millisecond)
			}
		})
	}
	finish()
	for acknowledged, file := range files {
		target, closeTarget := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 6}, 1)
		must(tryRestore(t, target, file))
		ids := append(numbered("seed", 300), numbered("item", acknowledged)...)
		for chunk := range slices.Chunk(ids, limits.ItemsPerBatch) {
			for _, item := range must(target.GetItems(ctx, anyone, &api.GetItems{ContentIds: chunk})).Items {
				if names := tagNames(item); len(names) < 2 || names[0] != "kept" || names[1][0] != 't' {
					t.Fatalf("%s was restored with %v", item.ContentId, names)
				}
			}
		}
		checkExact(t, target)
		closeTarget()
	}
}

func TestBackupRacesWritesAndMerges(t *testing.T) {
	t.Parallel()
	rounds := 0
	raceBackup(t, localRouter(t, openNode(t, vfs.NewMem())), func() bool { rounds++; return rounds == 3 })
}

func startRegrouping(t *testing.T, r *router.Router, groups int64) *api.Job {
	job, _, err := r.Rebalance(t.Context(), &api.Rebalance{Groups: &groups})
	return must(job, err)
}

func TestBackupRacesSlotMoves(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{StripeBits: 4}, 3)
	var job *api.Job
	backups := 0
	raceBackup(t, c.Router, func() bool {
		if backups++; job == nil {
			job = startRegrouping(t, c.Router, 1)
		}
		return backups > 2 || must(c.Router.GetJob(t.Context(), job.Id)).State != "running"
	})
	awaitJobs(t, c.Router)
	if groups := c.AwaitHealthy().Groups; len(groups) != 1 || backups < 2 {
		t.Errorf("after %d backups the groups are %v", backups, groups)
	}
}

func TestASlotMovesBetweenItsPages(t *testing.T) {
	t.Parallel()
	from, to := openNode(t, vfs.NewMem()), openNode(t, vfs.NewMem())
	source, _ := remoteRouter(t, from) // it hears of a move only by being refused
	target, _ := remoteRouter(t, to)
	crowdSlot(t, source)
	putMany(t, source, anyone, numbered("item", 100), "bug")
	moveSlotZero := func(n *node.Node) {
		r, owner := localRouter(t, n), n.Cluster().Known().Owners[0]
		for _, groups := range []int64{1, 8, 16} {
			startRegrouping(t, r, groups)
			if awaitJobs(t, r); n.Cluster().Known().Owners[0] != owner {
				return
			}
		}
		t.Error("slot 0 did not move")
	}
	file := &watchedFile{}
	var firstPageEnd int
	file.between = func(parts int) {
		if parts == 2 {
			firstPageEnd = file.Len()
			moveSlotZero(from)
		}
	}
	must(source.Backup(t.Context(), file))
	data := file.Bytes()
	input := io.MultiReader(bytes.NewReader(data[:firstPageEnd]), tripwire(func() { moveSlotZero(to) }), bytes.NewReader(data[firstPageEnd:]))
	must(target.Restore(t.Context(), input, must(target.CheckBackup(t.Context(), bytes.NewReader(data))).Ticket))
	if export(t, target) != export(t, source) {
		t.Error("the restored items differ")
	}
	checkExact(t, target)
}
