package router_test

import (
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestAnErasureDuringABackupIsWholeAfterARestore(t *testing.T) {
	t.Parallel()
	source, target := routertest.New(t), routertest.New(t)
	putMany(t, source, router.Caller{User: "bo"}, numbered("item", 100), "his")
	must(source.EraseUser(t.Context(), anyone, &api.EraseUser{User: "bo"}))
	awaitJobs(t, source)
	putMany(t, source, router.Caller{User: "bo"}, numbered("item", 100), "since") // an earlier erasure must not run again
	putMany(t, source, router.Caller{User: "ann"}, numbered("item", 100), "hers")
	file := takeBackup(t, source, func(parts int) {
		if parts == 40 {
			must(source.EraseUser(t.Context(), anyone, &api.EraseUser{User: "ann", RemoveTaggings: true}))
			awaitJobs(t, source)
		}
	})
	must(tryRestore(t, target, file))
	checkExact(t, target)
	if got, want := export(t, target), export(t, source); got != want || strings.Contains(got, "ann") {
		t.Errorf("restored:\n%s\nwant:\n%s", got, want)
	}
}

func TestReceiptsNameNoUser(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	must(r.WriteItem(t.Context(), router.Caller{User: "ann", IdempotencyKey: "once"}, &api.ItemWrite{ContentId: "a", Add: []string{"hers"}}))
	receipts := 0
	eachPart(takeBackup(t, r, nil), func(part *wire.BackupPart) {
		for _, receipt := range part.GetSlot().GetReceipts() {
			if kept := string(receipt.GetResult().GetRecord()); kept != "" {
				if receipts++; strings.Contains(kept, "ann") {
					t.Errorf("a receipt holds %q, where no erasure reaches", kept)
				}
			}
		}
	})
	if receipts != 1 {
		t.Errorf("the backup has %d receipts with a record, want 1", receipts)
	}
}

// A replica that has restarted since an erasure no longer knows whom it was for.
func TestABackupFailsRatherThanHoldPartOfAnErasure(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 1)
	putMany(t, c.Router, router.Caller{User: "ann"}, numbered("item", 100), "hers")
	_, err := c.Router.Backup(t.Context(), &watchedFile{between: func(parts int) {
		if parts != 40 {
			return
		}
		must(c.Router.EraseUser(t.Context(), anyone, &api.EraseUser{User: "ann"}))
		awaitJobs(t, c.Router)
		c.AwaitHealthy()
		for _, n := range c.Nodes {
			n.Stop()
		}
		for _, n := range c.Nodes {
			n.Start()
		}
		c.AwaitHealthy()
	}})
	wantProblem(t, err, problem.Unavailable, "only part of job 1")
}
