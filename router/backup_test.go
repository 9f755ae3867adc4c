package router_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/protobuf/proto"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// watchedFile calls between after each part of a backup, which waits for it.
type watchedFile struct {
	bytes.Buffer
	parts   int
	between func(parts int)
}

func (f *watchedFile) Write(p []byte) (int, error) {
	if f.parts++; f.between != nil {
		defer f.between(f.parts)
	}
	return f.Buffer.Write(p)
}

func takeBackup(t *testing.T, r *router.Router, between func(parts int)) []byte {
	file := &watchedFile{between: between}
	must(r.Backup(t.Context(), file))
	return file.Bytes()
}

func tryRestore(t *testing.T, r *router.Router, file []byte) (*api.BackupSummary, error) {
	return r.Restore(t.Context(), bytes.NewReader(file), must(r.CheckBackup(t.Context(), bytes.NewReader(file))).Ticket)
}

func eachPart(file []byte, use func(*wire.BackupPart)) {
	for in := must(backup.NewReader(bytes.NewReader(file))); in.End == nil; {
		use(must(in.Next()))
	}
}

// checkExact waits for the jobs, then checks the index, and that the stored records hold only live terms.
func checkExact(t *testing.T, r *router.Router) {
	t.Helper()
	awaitJobs(t, r)
	if result := must(r.Verify(t.Context())); !result.Ok {
		t.Errorf("verify found %v", result.Details)
	}
	held, live := map[uint32]string{}, map[uint32]bool{0: true}
	eachPart(takeBackup(t, r, nil), func(part *wire.BackupPart) {
		for _, row := range part.GetSlot().GetItems() {
			var item record.Record
			must(0, item.Decode(row.Record))
			held[row.Namespace], held[item.Service], held[item.Scope] = row.Id, row.Id, row.Id
			for _, tag := range item.Tags {
				held[tag.Term] = row.Id
			}
		}
		for _, term := range part.GetCatalog().GetTerms() {
			if live[term.Number] = true; len(term.Unswept) > 0 || !live[term.Namespace] {
				t.Errorf("the dictionary is left with %v", term)
			}
		}
	})
	for number, id := range held {
		if !live[number] {
			t.Errorf("item %q holds the dead term %d", id, number)
		}
	}
}

func putMany(t *testing.T, r *router.Router, caller router.Caller, ids []string, names ...string) {
	batch := &api.Batch{}
	for _, id := range ids {
		batch.Items = append(batch.Items, &api.ItemWrite{ContentId: id, Add: names})
	}
	must(r.WriteBatch(t.Context(), caller, batch))
}

func TestRestoreIntoAnotherShape(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), localRouter(t, openNode(t, vfs.NewMem()))
	ann, elsewhere := router.Caller{User: "ann"}, router.Caller{Namespace: "elsewhere"}
	putMany(t, source, ann, numbered("item", 200), "bug", "ui")
	putMany(t, source, elsewhere, numbered("other", 20), "bug")
	must(source.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "item3", Service: new("jira"), Scope: new("p"), Snippet: new("text")}))
	must(source.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "item4", Delete: true, SourceVersion: new(uint64(9))}))
	mergedID, ux := tagID(t, source, "ui"), tagID(t, source, "ux")
	must(source.MergeTag(ctx, anyone, &api.MergeTag{Id: mergedID, Into: ux}))
	keyed, keyedWrite := router.Caller{IdempotencyKey: "once"}, &api.ItemWrite{ContentId: "item5", Add: []string{"keyed"}}
	first := must(source.WriteItem(ctx, keyed, keyedWrite))
	must(source.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "item5", Remove: []string{"keyed"}}))
	keyedTag, rename := router.Caller{IdempotencyKey: "rename"}, &api.RenameTag{Id: ux, Name: "Design"}
	must(source.RenameTag(ctx, keyedTag, rename))
	must(source.RenameTag(ctx, anyone, &api.RenameTag{Id: ux, Name: "Looks"}))
	awaitJobs(t, source)
	file, want := takeBackup(t, source, nil), export(t, source)
	oldCursor, newerToken := search(t, source, &api.Search{}).NextPage, attach(t, source, "late", "bug").Token

	c := routertest.OpenCluster(t, node.Config{StripeBits: 5}, 2)
	target := c.Nodes[1].Router
	namesOn(t, target, "item1") // it now holds a lease, and a watermark of the empty index
	search(t, target, &api.Search{})
	must(0, target.Ready(ctx))
	if got := must(tryRestore(t, c.Router, file)); got.Items != 219 || got.Tags != 4 || got.Namespaces != 2 {
		t.Errorf("the restore counted %v", got)
	}
	if got := search(t, target, &api.Search{Count: true}).GetCount(); got != 199 {
		t.Errorf("another router counts %d items", got)
	}
	if got := export(t, target); got != want {
		t.Errorf("restored:\n%s\nwant:\n%s", got, want)
	}
	ids := &api.GetItems{ContentIds: numbered("item", 8)}
	if got, want := must(target.GetItems(ctx, anyone, ids)), must(source.GetItems(ctx, anyone, ids)); !proto.Equal(got, want) {
		t.Errorf("restored %v, want %v", got, want)
	}
	byOldID := &api.GetTag{Id: mergedID, Freshness: strong}
	if got, want := must(target.GetTag(ctx, anyone, byOldID)), must(source.GetTag(ctx, anyone, byOldID)); !proto.Equal(got, want) {
		t.Errorf("restored %v, want %v", got, want)
	}
	if got := must(target.Search(ctx, elsewhere, &api.Search{Count: true})).GetCount(); got != 20 {
		t.Errorf("the other namespace has %d items", got)
	}

	for _, token := range []string{first.Token, newerToken} {
		_, err := target.Search(ctx, anyone, &api.Search{Freshness: &api.Freshness{Token: token}})
		wantProblem(t, err, problem.InvalidToken, "before a restore")
	}
	_, err := target.Search(ctx, anyone, &api.Search{Page: oldCursor})
	wantProblem(t, err, problem.InvalidPage, "before a restore")

	replay := must(target.WriteItem(ctx, keyed, keyedWrite))
	search(t, target, &api.Search{Freshness: &api.Freshness{Token: replay.Token}})
	must(target.RenameTag(ctx, keyedTag, rename))
	if got := namesOn(t, target, "item5"); got != "bug Looks" || !proto.Equal(replay.Item, must(source.WriteItem(ctx, keyed, keyedWrite)).Item) {
		t.Errorf("after replays the item has %q, and the answer was %v", got, replay.Item)
	}
	must(target.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "item4", Add: []string{"bug"}, SourceVersion: new(uint64(8))}))
	attach(t, target, "newest", "fresh")
	must(target.RenameTag(ctx, anyone, &api.RenameTag{Id: tagID(t, target, "fresh"), Name: "new"}))
	if got := hitIDs(search(t, target, &api.Search{Freshness: strong, Limit: new(int64(2))})); namesOn(t, target, "item4") != "" || fmt.Sprint(got) != "[newest item199]" {
		t.Errorf("the newest items are %v, and the deleted one has %q", got, namesOn(t, target, "item4"))
	}
	checkExact(t, target)

	second := routertest.New(t)
	must(tryRestore(t, second, takeBackup(t, c.Router, nil)))
	if got := must(second.GetTag(ctx, anyone, byOldID)); got.Id != ux {
		t.Errorf("after a second restore the merged id names %v", got)
	}
}

func wantProblem(t *testing.T, err error, code problem.Code, mention string) {
	t.Helper()
	if !problem.Is(err, code) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want %s that mentions %q", err, code, mention)
	}
}

// crowdSlot fills one slot of the first namespace with several pages of items.
func crowdSlot(t *testing.T, r *router.Router) {
	batch := &api.Batch{}
	for i := 0; len(batch.Items) < 3*backup.PageBytes/limits.SnippetBytes; i++ {
		if id := fmt.Sprint("large", i); place.Item(1, id) == 0 {
			batch.Items = append(batch.Items, &api.ItemWrite{ContentId: id, Snippet: new(strings.Repeat("x", limits.SnippetBytes))})
		}
	}
	must(r.WriteBatch(t.Context(), anyone, batch))
}

func TestBackupPagesASlotAndHoldsTheCatalogStill(t *testing.T) {
	t.Parallel()
	source, target := routertest.New(t), routertest.New(t)
	crowdSlot(t, source)
	names := numbered(strings.Repeat("n", 240), 3000)
	for chunk := range slices.Chunk(names, limits.TagsPerItem) {
		attach(t, source, chunk[0], chunk...)
	}
	want, pages := export(t, source), map[string]int{}
	eachPart(takeBackup(t, source, nil), func(part *wire.BackupPart) {
		if pages[fmt.Sprintf("%T %d", part.Part, part.GetSlot().GetSlot())]++; part.SizeVT() > 1<<20 {
			t.Errorf("a part has %d bytes", part.SizeVT())
		}
		pages["all"]++
	})
	catalogPages := pages["*wire.BackupPart_Catalog 0"]
	if pages["*wire.BackupPart_Slot 0"] < 3 || catalogPages < 3 {
		t.Fatalf("too few pages to test: %v", pages)
	}
	firstID, lastID := tagID(t, source, names[0]), tagID(t, source, names[len(names)-1])
	changed := false
	file := takeBackup(t, source, func(parts int) {
		if parts == pages["all"]-catalogPages+1 { // after the catalog's first page
			must(source.RenameTag(t.Context(), anyone, &api.RenameTag{Id: firstID, Name: "renamed"}))
			must(source.RenameTag(t.Context(), anyone, &api.RenameTag{Id: lastID, Name: names[0]}))
			changed = true
		}
	})
	must(tryRestore(t, target, file))
	if export(t, target) != want || !changed {
		t.Error("the restored items differ from those at the catalog's first page")
	}
	checkExact(t, target)
}

func TestChangesToTagsDuringABackup(t *testing.T) {
	t.Parallel()
	for _, finished := range []bool{true, false} {
		ctx, n := t.Context(), openNode(t, vfs.NewMem())
		source, _ := remoteRouter(t, n)
		doomed := router.Caller{Namespace: "doomed"}
		putMany(t, source, anyone, numbered("item", 100), "a", "junk", "b", "old")
		putMany(t, source, router.Caller{User: "ann"}, numbered("item", 100), "hers")
		putMany(t, source, doomed, numbered("gone", 100), "x")
		must(source.EraseUser(ctx, anyone, &api.EraseUser{User: "ann"}))
		file := takeBackup(t, source, func(parts int) {
			if parts != 60 {
				return
			}
			must(source.MergeTag(ctx, anyone, &api.MergeTag{Id: tagID(t, source, "a"), Into: tagID(t, source, "b")}))
			must(source.MergeTag(ctx, anyone, &api.MergeTag{Id: tagID(t, source, "b"), Into: tagID(t, source, "young")}))
			must(source.DeleteTag(ctx, anyone, &api.DeleteTag{Id: tagID(t, source, "junk")}))
			must(source.RenameTag(ctx, anyone, &api.RenameTag{Id: tagID(t, source, "old"), Name: "junk"}))
			must(source.DeleteNamespace(ctx, anyone, &api.Namespace{Name: "doomed"}))
			if tagID(t, source, "old"); finished {
				awaitJobs(t, localRouter(t, n))
			}
		})
		awaitJobs(t, localRouter(t, n))
		target := routertest.New(t)
		if got := must(tryRestore(t, target, file)); got.Items != 100 || got.Namespaces != 1 {
			t.Errorf("the restore counted %v", got)
		}
		checkExact(t, target)
		if got, want := export(t, target), export(t, source); got != want || strings.Contains(got, "ann") {
			t.Errorf("with jobs finished = %t, restored:\n%s\nwant:\n%s", finished, got, want)
		}
	}
}
