package router_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func smallBackup(t *testing.T) (file []byte, exported string) {
	source := routertest.New(t)
	putMany(t, source, anyone, numbered("item", 100), "bug")
	return takeBackup(t, source, nil), export(t, source)
}

func TestRestoreRefusesWithoutChangingAnything(t *testing.T) {
	t.Parallel()
	ctx, target := t.Context(), routertest.New(t)
	file, _ := smallBackup(t)
	_, err := target.CheckBackup(ctx, bytes.NewReader(file[:len(file)-1]))
	wantProblem(t, err, problem.InvalidBackup, "truncated")
	othersTicket := must(routertest.New(t).CheckBackup(ctx, bytes.NewReader(file))).Ticket
	_, err = target.Restore(ctx, bytes.NewReader(file), othersTicket)
	wantProblem(t, err, problem.InvalidRequest, "ticket")

	tagID(t, target, "only a tag")
	_, err = tryRestore(t, target, file)
	wantProblem(t, err, problem.NotEmpty, "never written to")
	attach(t, target, "own", "x")
	_, err = tryRestore(t, target, file)
	wantProblem(t, err, problem.NotEmpty, "never written to")
	if got := hitIDs(search(t, target, &api.Search{Freshness: strong})); len(got) != 1 {
		t.Errorf("the cluster has %v", got)
	}
}

func TestInterruptedRestoreServesNothingUntilItIsRunAgain(t *testing.T) {
	t.Parallel()
	ctx, disk := t.Context(), vfs.NewMem()
	file, want := smallBackup(t)
	another, _ := smallBackup(t)
	target, stop := routertest.Open(t, node.Config{FS: disk}, 0)
	refusesAll := func(target *router.Router) {
		t.Helper()
		errs := []error{target.Export(ctx, anyone, io.Discard)}
		note := func(_ any, err error) { errs = append(errs, err) }
		note(target.Search(ctx, anyone, &api.Search{}))
		note(target.GetItem(ctx, anyone, &api.GetItem{ContentId: "item1"}))
		note(target.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "x", Add: []string{"x"}}))
		note(target.ListNamespaces(ctx))
		note(target.Verify(ctx))
		note(target.Backup(ctx, io.Discard))
		for _, err := range errs {
			wantProblem(t, err, problem.Unavailable, "being restored")
		}
	}
	ticket := must(target.CheckBackup(ctx, bytes.NewReader(file))).Ticket
	for _, size := range []int{len(file) / 2, len(file) - 1} {
		_, err := target.Restore(ctx, bytes.NewReader(file[:size]), ticket)
		wantProblem(t, err, problem.OutcomeUnknown, "safe to run again")
		refusesAll(target)
	}
	stop()
	target, _ = routertest.Open(t, node.Config{FS: disk}, 0)
	refusesAll(target)
	_, err := tryRestore(t, target, another)
	wantProblem(t, err, problem.NotEmpty, "part of another backup")

	must(tryRestore(t, target, file))
	if got := export(t, target); got != want {
		t.Errorf("restored:\n%s\nwant:\n%s", got, want)
	}
	checkExact(t, target)
	_, err = tryRestore(t, target, file)
	wantProblem(t, err, problem.NotEmpty, "restored into it already")
}

func TestRestoreCommandsApplyOnce(t *testing.T) {
	t.Parallel()
	ctx, from, n := t.Context(), openNode(t, vfs.NewMem()), openNode(t, vfs.NewMem())
	source := localRouter(t, from)
	putMany(t, source, anyone, numbered("item", 50), "bug")
	setEntry := &wire.Transact{Slot: 7, Once: &wire.Once{Request: &api.RequestID{Sender: 1}}, Set: []*wire.Entry{{Key: []byte("k"), Value: []byte("v")}}}
	must(from.Call(ctx, wire.Propose(from.Cluster().Known().Owners[7], &wire.Command_Transact{Transact: setEntry})))

	// Every command arrives twice, and once more when all is over.
	target, d := remoteRouter(t, n)
	var mu sync.Mutex
	var late []*wire.Request
	repeat := func(ctx context.Context, request *wire.Request) error {
		if command := request.GetCommand(); command.GetRestoreSlot() != nil || command.GetRestoreCatalog() != nil {
			must(n.Call(ctx, request))
			mu.Lock()
			defer mu.Unlock()
			late = append(late, request)
		}
		return nil
	}
	d.before.Store(&repeat)
	must(tryRestore(t, target, takeBackup(t, source, nil)))
	read := &wire.Request_ReadEntries{ReadEntries: &wire.ReadEntries{Slots: []byte{7}, Keys: [][]byte{[]byte("k")}}}
	entries := must(n.Call(ctx, &wire.Request{Group: n.Cluster().Known().Owners[7], Op: read})).Entries
	if export(t, target) != export(t, source) || string(entries.Values[0]) != "v" {
		t.Errorf("the restored items differ, or the entry is %q", entries.Values)
	}
	must(target.DeleteNamespace(ctx, anyone, &api.Namespace{Name: router.DefaultNamespace}))
	runner := localRouter(t, n)
	awaitJobs(t, runner)
	for _, request := range late {
		_, _ = n.Call(ctx, request)
	}
	checkExact(t, runner)
	if got := must(target.ListNamespaces(ctx)).Namespaces; len(got) > 0 || len(late) < 10 {
		t.Errorf("after %d late copies there are the namespaces %v", len(late), got)
	}
}

func TestStateMachinesRefuseMalformedRows(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	slot := place.Item(1, "a")
	for name, rows := range map[string]*wire.BackupSlot{
		"no rows":      nil,
		"no such slot": {Slot: place.Slots},
		"bad record":   {Slot: uint32(slot), Items: []*wire.BackupSlot_Item{{Namespace: 1, Id: "a", Record: []byte{0x80}}}},
		"no claim":     {Slot: uint32(slot), Receipts: []*wire.BackupSlot_Receipt{{}}},
	} {
		_, err := n.Call(t.Context(), wire.Propose(n.Cluster().Known().Owners[slot], &wire.Command_RestoreSlot{RestoreSlot: &wire.RestoreSlot{Rows: rows}}))
		if err == nil || wire.RefusalOf(err).Reason != wire.Refusal_REJECTED {
			t.Errorf("%s: got %v", name, err)
		}
	}
	stranger := n.Cluster().Known().Owners[0]%3 + 1
	_, err := n.Call(t.Context(), wire.Propose(stranger, &wire.Command_RestoreSlot{RestoreSlot: &wire.RestoreSlot{Rows: &wire.BackupSlot{}}}))
	if err == nil || wire.RefusalOf(err).Reason != wire.Refusal_WRONG_GROUP {
		t.Errorf("another group's slot: got %v", err)
	}
	change := func(step *wire.RestoreCatalog) (*wire.Reply, error) {
		step.Attempt = 1
		return n.Call(t.Context(), wire.Propose(place.Catalog, &wire.Command_RestoreCatalog{RestoreCatalog: step}))
	}
	must(change(&wire.RestoreCatalog{Step: &wire.RestoreCatalog_Begin{Begin: &wire.BackupHeader{Id: 1}}}))
	for _, step := range []*wire.RestoreCatalog{
		{Step: &wire.RestoreCatalog_Rows{Rows: &wire.BackupCatalog{Terms: []*wire.Term{{}}}}},
		{Step: &wire.RestoreCatalog_Rows{Rows: &wire.BackupCatalog{Receipts: []*wire.BackupCatalog_Receipt{{Reply: []byte{0xff}}}}}},
		{Step: &wire.RestoreCatalog_Finish{Finish: &wire.BackupEnd{IdSeed: 1, Keys: []*wire.Key{{}}}}},
	} {
		if _, err := change(step); err == nil {
			t.Errorf("the catalog took %v", step)
		}
	}
}

// The file was written by the first release of the format, and must never be written again.
func TestFirstFormatStillRestores(t *testing.T) {
	t.Parallel()
	target := routertest.New(t)
	must(tryRestore(t, target, must(os.ReadFile("testdata/format1.backup"))))
	checkExact(t, target)
	if got, want := export(t, target), string(must(os.ReadFile("testdata/format1.jsonl"))); got != want {
		t.Errorf("restored:\n%s\nwant:\n%s", got, want)
	}
	if tag := must(target.GetTag(t.Context(), anyone, &api.GetTag{Id: "f56fd5bc-a144-87d5-b04a-c6c400000006"})); tag.Name != "Design" || strings.Join(tag.Synonyms, " ") != "ui" {
		t.Errorf("the merged id names %v", tag)
	}
}

// tripwire calls itself when a reader comes to it.
type tripwire func()

func (trip tripwire) Read([]byte) (int, error) {
	trip()
	return 0, io.EOF
}

func TestBackupAndRestoreOutlastALeader(t *testing.T) {
	t.Parallel()
	file, want := smallBackup(t)
	c := routertest.OpenCluster(t, node.Config{}, 3)
	ticket, half := must(c.Router.CheckBackup(t.Context(), bytes.NewReader(file))).Ticket, len(file)/2
	must(c.Router.Restore(t.Context(), io.MultiReader(bytes.NewReader(file[:half]), tripwire(c.Nodes[0].Stop), bytes.NewReader(file[half:])), ticket))
	c.Nodes[0].Start()
	c.AwaitHealthy()
	checkExact(t, c.Router)

	target := routertest.New(t)
	must(tryRestore(t, target, takeBackup(t, c.Router, func(parts int) {
		if parts == 30 {
			c.Nodes[1].Stop()
		}
	})))
	if got := export(t, target); got != want {
		t.Errorf("restored:\n%s\nwant:\n%s", got, want)
	}
}
