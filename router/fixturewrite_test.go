package router_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/routertest"
)

var newFixture = flag.String("write-fixture", "", "write a new fixture, testdata/`NAME`.zip")

// bulkItems is enough for the forms that large postings and homes take.
const bulkItems = wire.ManyItems + 100

func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("it needs -write-fixture")
	}
	path := "testdata/" + *newFixture + ".zip"
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and must never be written again", path)
	}
	// Each clean stop is a checkpoint, so the second stores amendments to the rows of the first.
	files := vfs.NewCrashableMem()
	for _, session := range []func(*testing.T, *router.Router){writeFirstRows, amendRows} {
		r, stop := routertest.Open(t, node.Config{FS: files}, 2)
		session(t, r)
		awaitJobs(t, r)
		search(t, r, &api.Search{Freshness: strong})
		stop()
	}
	r, _ := routertest.Open(t, node.Config{FS: files}, 0)
	attach(t, r, onlyInTheLog, "bug", "late")
	search(t, r, &api.Search{Freshness: strong})
	files = asLeft(files)

	var archive bytes.Buffer
	out := zip.NewWriter(&archive)
	add := func(name string, data []byte) { must(must(out.Create(name)).Write(data)) }
	add(fixtureAnswers, []byte(answersOf(t, r)))
	add(fixtureBackup, takeBackup(t, r, nil))
	for _, dir := range []string{"data/", "data/log/log/", "data/state/"} {
		for _, name := range must(files.List(dir)) {
			if !must(files.Stat(dir + name)).IsDir() {
				add(dir+name, must(files.UnsafeGetFileDataBuffer(dir+name)))
			}
		}
	}
	must(0, out.Close())
	must(0, os.WriteFile(path, archive.Bytes(), 0o644))
}

func writeFirstRows(t *testing.T, r *router.Router) {
	ctx := t.Context()
	for i, tags := range [][]string{{"bug", "ui"}, {"bug", "größe"}, {"ux", "hot"}, {"hot", "doomed"}, {"bug"}} {
		must(r.WriteItem(ctx, router.Caller{User: []string{"ann", "cy"}[i%2]}, &api.ItemWrite{
			ContentId: fmt.Sprint("PROJ-", i), Add: tags, Service: new("jira"), Scope: new([]string{"web", "staff"}[i%2]), Snippet: new(fmt.Sprint("Login fails ", i)),
		}))
	}
	for start, ids := 0, numbered("bulk-", bulkItems); start < len(ids); start += 500 {
		putMany(t, r, bulk, ids[start:min(start+500, len(ids))], "common")
	}
	must(r.PlaceTag(ctx, anyone, &api.PlaceTag{Id: tagID(t, r, "hot"), Action: api.PlaceTag_SPLIT}))
	must(r.CreateKey(ctx, auth.Grant{}, "", &api.CreateKey{Name: "app", Role: "write", Namespace: bulk.Namespace}))
	revoked := must(r.CreateKey(ctx, auth.Grant{}, "", &api.CreateKey{Name: "old", Role: "read"}))
	must(0, r.RevokeKey(ctx, auth.Grant{}, &api.RevokeKey{Id: revoked.Key.Id}))

	service := fixtureLinks(r)
	defer service.Close()
	account := must(service.CreateAccount(ctx, anyone, &api.CreateAccount{Email: "ann@example.org", AuthToken: fixtureToken}))
	link := must(service.Create(ctx, auth.Grant{}, anyone, &api.CreateLink{UserId: account.UserId, AnyUser: true, Url: "https://example.org/a", TagNames: []string{"bug"}}))
	service.CountClick(link.Code, "Mozilla/5.0")
}

func amendRows(t *testing.T, r *router.Router) {
	ctx, bob := t.Context(), router.Caller{User: "bob", IdempotencyKey: "write"}
	must(r.WriteItem(ctx, bob, &api.ItemWrite{ContentId: "PROJ-1", Add: []string{"hot"}, Snippet: new("Changed")}))
	must(r.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "PROJ-4", Delete: true, SourceVersion: new(uint64(9))}))
	must(r.WriteItem(ctx, bulk, &api.ItemWrite{ContentId: "bulk-7", Remove: []string{"common"}}))
	ux := tagID(t, r, "ux")
	must(r.MergeTag(ctx, anyone, &api.MergeTag{Id: tagID(t, r, "ui"), Into: ux}))
	must(r.RenameTag(ctx, router.Caller{IdempotencyKey: "rename"}, &api.RenameTag{Id: ux, Name: "Design"}))
	must(r.ChangeSynonym(ctx, anyone, &api.ChangeSynonym{Id: tagID(t, r, "bug"), Name: "defect"}))
	must(r.DeleteTag(ctx, anyone, &api.DeleteTag{Id: tagID(t, r, "doomed")}))
}
