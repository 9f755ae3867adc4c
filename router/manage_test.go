package router_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// detour leads a router to a node through a function, which may hold up or refuse each request.
type detour struct {
	*node.Node
	before atomic.Pointer[func(context.Context, *wire.Request) error]
}

func (d *detour) Peer(string) cluster.Peer { return d }
func (d *detour) Nodes() []cluster.Member  { return d.Cluster().Members().Nodes() }
func (d *detour) SetCluster(uint64)        {}

func (d *detour) Call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	if before := d.before.Load(); before != nil {
		if err := (*before)(ctx, request); err != nil {
			return nil, err
		}
	}
	return d.Node.Call(ctx, request)
}

func openNode(t *testing.T, disk vfs.FS) *node.Node {
	n := must(node.OpenAlone(t.Context(), node.Config{Dir: routertest.DataDir, FS: disk, StripeBits: 3}, 3))
	t.Cleanup(func() { _ = n.Close() })
	return n
}

// remoteRouter has no node of its own, so it runs no jobs.
func remoteRouter(t *testing.T, n *node.Node) (*router.Router, *detour) {
	d := &detour{Node: n}
	r := router.New(cluster.New("", d))
	t.Cleanup(r.Close)
	return r, d
}

func localRouter(t *testing.T, n *node.Node) *router.Router {
	r := router.New(n.Cluster())
	t.Cleanup(r.Close)
	return r
}

func awaitJobs(t *testing.T, r *router.Router) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		jobs := must(r.ListJobs(t.Context())).Jobs
		if !slices.ContainsFunc(jobs, func(job *api.Job) bool { return job.State == "running" }) {
			return
		}
		if time.Since(start) > time.Minute {
			t.Fatalf("jobs are stuck: %v", jobs)
		}
	}
}

func tagID(t *testing.T, r *router.Router, name string) string {
	return must(r.CreateTag(t.Context(), anyone, &api.CreateTag{Name: name})).Tag.Id
}

func namesOn(t *testing.T, r *router.Router, id string) string {
	return strings.Join(tagNames(must(r.GetItem(t.Context(), anyone, &api.GetItem{ContentId: id}))), " ")
}

func TestChangesHoldBeforeAndAfterTheirSweeps(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r, _ := remoteRouter(t, n)
	other, _ := remoteRouter(t, n)
	attach(t, r, "both", "ui", "x", "ux")
	attach(t, r, "ui", "ui")
	attach(t, r, "junk", "junk")
	attach(t, r, "mixed", "junk", "x")
	oldID := tagID(t, other, "ui")
	namesOn(t, other, "both")

	preview := must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: oldID, Into: tagID(t, r, "ux"), DryRun: true}))
	if namesOn(t, other, "ui") != "ui" {
		t.Error("a dry run merged")
	}
	search(t, r, &api.Search{Freshness: strong})
	merged := must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: oldID, Into: preview.Tag.Id}))
	if got := fmt.Sprint(merged.SourceCount, merged.TargetCount, merged.MergedCount); got != "2 1 2" {
		t.Errorf("the merge counted %s", got)
	}
	must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: oldID, Name: "Design"}))
	must(r.DeleteTag(t.Context(), anyone, &api.DeleteTag{Id: tagID(t, r, "junk")}))

	for _, when := range []string{"before", "after"} {
		if got := namesOn(t, other, "both") + "," + namesOn(t, other, "mixed"); got != "Design x,x" {
			t.Errorf("%s the sweeps, items have %s", when, got)
		}
		for q, want := range map[string]string{"ui": "ui both", "design": "ui both", "ux": "", "junk": "", "*": "mixed ui both", "-*": "junk", "u*": "ui both"} {
			if result := search(t, other, &api.Search{Q: q, Count: true}); strings.Join(hitIDs(result), " ") != want || result.Count != uint64(result.HitCount) {
				t.Errorf("%s the sweeps, %s finds %d: %v", when, q, result.Count, hitIDs(result))
			}
		}
		if tag := must(other.GetTag(t.Context(), anyone, &api.GetTag{Id: oldID})); tag.Id != preview.Tag.Id || tag.Count != 2 || !slices.Equal(tag.Synonyms, []string{"ui"}) {
			t.Errorf("%s the sweeps, the old id gives %v", when, tag)
		}
		awaitJobs(t, localRouter(t, n))
	}
}

func TestRouterThatIsCutOffNeverActsOnTheOldMeaning(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r := localRouter(t, n)
	cutOff, link := remoteRouter(t, n)
	attach(t, cutOff, "a", "renamed", "merged", "deleted", "kept")
	search(t, cutOff, &api.Search{Q: "renamed merged deleted", Freshness: strong})

	// It can still reach the shard groups, which is the dangerous case.
	link.before.Store(new(func(_ context.Context, request *wire.Request) error {
		if request.Group == 0 {
			return wire.Refuse(wire.Refusal_UNAVAILABLE, "cut off")
		}
		return nil
	}))
	must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: tagID(t, r, "renamed"), Name: "new"}))
	must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: tagID(t, r, "merged"), Into: tagID(t, r, "kept")}))
	must(r.DeleteTag(t.Context(), anyone, &api.DeleteTag{Id: tagID(t, r, "deleted")}))

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := cutOff.GetItem(ctx, anyone, &api.GetItem{ContentId: "a"})
	wantCode(t, "a read while cut off", err, problem.Unavailable)
	_, err = cutOff.Search(ctx, anyone, &api.Search{Q: "renamed"})
	wantCode(t, "a search while cut off", err, problem.Unavailable)

	link.before.Store(nil)
	if got := namesOn(t, cutOff, "a"); got != "new kept" || search(t, cutOff, &api.Search{Q: "renamed OR deleted"}).HitCount != 0 {
		t.Errorf("after healing, the item has %s, or an old name is found", got)
	}
}

func TestWritePausedAcrossASweepIsResolvedAgain(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r := localRouter(t, n)
	paused, link := remoteRouter(t, n)
	attach(t, paused, "a", "first")
	merged, into, deleted := tagID(t, r, "merged"), tagID(t, r, "into"), tagID(t, r, "deleted")
	link.before.Store(new(func(_ context.Context, request *wire.Request) error {
		if request.GetCommand().GetWriteItems() != nil && link.before.Swap(nil) != nil {
			must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: merged, Into: into}))
			must(r.DeleteTag(t.Context(), anyone, &api.DeleteTag{Id: deleted}))
			awaitJobs(t, r)
		}
		return nil
	}))
	attach(t, paused, "a", "merged", "deleted")
	if got := namesOn(t, r, "a"); got != "first into deleted" || search(t, r, &api.Search{Q: "into deleted", Freshness: strong}).HitCount != 1 {
		t.Errorf("the item has %s, or is not found under them", got)
	}
}

func TestRemovalTakesOffATagThatWasCreatedAfterItsNameWasLookedUp(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r := localRouter(t, n)
	paused, link := remoteRouter(t, n)
	attach(t, r, "a", "first", "second")
	for round := range 3 {
		late := fmt.Sprint("late", round)
		link.before.Store(new(func(_ context.Context, request *wire.Request) error {
			if request.GetCommand().GetWriteItems() != nil && link.before.Swap(nil) != nil {
				attach(t, r, "a", late)
			}
			return nil
		}))
		must(paused.WriteBatch(t.Context(), anyone, &api.Batch{Items: []*api.ItemWrite{
			{ContentId: "a", Remove: []string{late, "second", "never"}},
			{ContentId: "a", Add: []string{"second"}},
		}}))
		if got := namesOn(t, r, "a"); got != "first second" {
			t.Errorf("round %d: the item has %s", round, got)
		}
	}
}

func TestABatchsOwnNewTagsDoNotMakeItsRemovalsStartAgain(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	r, link := remoteRouter(t, n)
	attach(t, r, "a", "first")
	var sent atomic.Int64
	link.before.Store(new(func(_ context.Context, request *wire.Request) error {
		sent.Add(int64(len(request.GetCommand().GetWriteItems().GetEdits())))
		return nil
	}))
	batch := &api.Batch{}
	for i := range 20 {
		batch.Items = append(batch.Items, &api.ItemWrite{ContentId: "a", Add: []string{fmt.Sprint("new", i)}, Remove: []string{"never", fmt.Sprint("new", i-1)}})
	}
	must(r.WriteBatch(t.Context(), anyone, batch))
	if got := namesOn(t, r, "a"); got != "first new19" || sent.Load() != 20 {
		t.Errorf("after %d edits, the item has %s", sent.Load(), got)
	}
}

func TestRetriedChangesApplyOnce(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	attach(t, r, "item", "a", "b", "c")
	a, b, c := tagID(t, r, "a"), tagID(t, r, "b"), tagID(t, r, "c")
	keyed := func(key string) router.Caller { return router.Caller{IdempotencyKey: key} }
	numberedAs := func(sequence uint64) router.Caller {
		return router.Caller{Request: &api.RequestID{Sender: 1, Sequence: sequence}}
	}
	changes := []func() any{
		func() any {
			return must(r.RenameTag(t.Context(), keyed("k"), &api.RenameTag{Id: b, Name: "first"})).Name
		},
		func() any {
			return must(r.MergeTag(t.Context(), numberedAs(1), &api.MergeTag{Id: a, Into: b})).String()
		},
		func() any { return must(r.DeleteTag(t.Context(), numberedAs(2), &api.DeleteTag{Id: c})).Id },
		func() any {
			return must(r.WriteItem(t.Context(), keyed("w"), &api.ItemWrite{ContentId: "other", Add: []string{"first"}})).Token
		},
	}
	var answers []any
	for _, change := range changes {
		answers = append(answers, change())
	}
	must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: b, Name: "second"}))
	for i, change := range changes {
		if again := change(); again != answers[i] {
			t.Errorf("a retry answered %v, want %v", again, answers[i])
		}
	}
	if tags := must(r.ListTags(t.Context(), anyone, &api.ListTags{})).Tags; len(tags) != 1 || tags[0].Name != "second" {
		t.Errorf("after the retries, the tags are %v", tags)
	}
}

func TestReplaysGiveTheFirstAnswerAfterThingsChange(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	keyed := func(key string) router.Caller { return router.Caller{IdempotencyKey: key} }
	attach(t, r, "a", "x", "y", "z")
	x, y, z := tagID(t, r, "x"), tagID(t, r, "y"), tagID(t, r, "z")
	must(r.WriteItem(t.Context(), router.Caller{Namespace: "doomed"}, &api.ItemWrite{ContentId: "a", Create: true}))
	retried := router.Caller{Request: &api.RequestID{Sender: 1, Sequence: 1}}
	requests := map[string]func() (any, error){
		"attaching by id": func() (any, error) {
			result, err := r.WriteItem(t.Context(), keyed("1"), &api.ItemWrite{ContentId: "b", AddTagIds: []string{x, y}})
			return result.GetAdded().GetId(), err
		},
		"attaching a tag that is later deleted": func() (any, error) {
			result, err := r.WriteItem(t.Context(), keyed("0"), &api.ItemWrite{ContentId: "c", Add: []string{"y"}})
			return result.GetAdded(), err
		},
		"a conflict with a new tag": func() (any, error) {
			return r.WriteItem(t.Context(), keyed("2"), &api.ItemWrite{ContentId: "a", Add: []string{"fresh"}, IfVersion: new(uint64(2))})
		},
		"creating a tag": func() (any, error) { return r.CreateTag(t.Context(), keyed("3"), &api.CreateTag{Name: "old"}) },
		"a refused rename": func() (any, error) {
			return r.RenameTag(t.Context(), keyed("4"), &api.RenameTag{Id: z, Name: "x"})
		},
		"deleting a namespace": func() (any, error) { return r.DeleteNamespace(t.Context(), retried, &api.Namespace{Name: "doomed"}) },
	}
	first := map[string]string{}
	for what, request := range requests {
		first[what] = fmt.Sprint(request())
	}
	must(r.DeleteTag(t.Context(), retried, &api.DeleteTag{Id: y})) // the same id, for another action
	must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: x, Name: "x2"}))
	must(r.RenameTag(t.Context(), anyone, &api.RenameTag{Id: tagID(t, r, "old"), Name: "new"}))
	awaitJobs(t, r) // the sweep takes item a to version 2
	for what, request := range requests {
		if again := fmt.Sprint(request()); again != first[what] {
			t.Errorf("%s first gave %s, and then %s", what, first[what], again)
		}
	}
	if tags := must(r.ListTags(t.Context(), anyone, &api.ListTags{})).Tags; len(tags) != 3 {
		t.Errorf("after the replays, the tags are %v", tags)
	}
}

func TestScopesHideATagsNameFromItsContent(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	id := must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: "a", Scope: new("secret"), Add: []string{"layoffs"}})).Added.Id
	for scope, want := range map[string]string{"secret": "layoffs", "public": ""} {
		if got := search(t, r, &api.Search{TagId: &id, Scopes: &api.Strings{Values: []string{scope}}, Freshness: strong}).TagName; got != want {
			t.Errorf("scope %s sees the name %q", scope, got)
		}
	}
}

func TestNewTagsAreLimitedAcrossRouters(t *testing.T) {
	t.Parallel()
	n := openNode(t, vfs.NewMem())
	one := localRouter(t, n)
	two, _ := remoteRouter(t, n)
	write := func(r *router.Router, user string, names ...string) error {
		_, err := r.WriteItem(t.Context(), router.Caller{User: user}, &api.ItemWrite{ContentId: "a", Add: names})
		return err
	}
	must(0, write(one, "u1", numbered("overdrawn", 500)...))
	wantCode(t, "a new tag on another router", write(two, "u1", "overdrawn0", "refused"), problem.RateLimited)
	_, err := two.CreateTag(t.Context(), router.Caller{User: "u1"}, &api.CreateTag{Name: "refused"})
	if wantCode(t, "creating a tag", err, problem.RateLimited); problem.From(err).RetryAfter <= 0 || strings.Contains(namesOn(t, one, "a"), "refused") {
		t.Errorf("got %#v, or the refused write was applied", err)
	}
	must(0, write(two, "u1", "overdrawn1"))
	must(0, write(two, "", "nobody's"))
	must(two.Import(t.Context(), router.Caller{User: "u1"}, strings.NewReader(`{"content_id":"b","tags":["imported"]}`)))
	for _, name := range numbered("within", 5) {
		must(0, write(two, "u2", name))
	}
}

// Each job is started where nothing runs it, and then power fails again and again while it runs.
func TestJobsSurvivePowerLoss(t *testing.T) {
	t.Parallel()
	disk := vfs.NewCrashableMem()
	r, _ := remoteRouter(t, openNode(t, disk))
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, `{"content_id":"%d","tags":["old",{"name":"x","user":"erased"},{"name":"y","user":"removed"}]}`+"\n", i)
	}
	doomed := router.Caller{Namespace: "doomed"}
	for _, caller := range []router.Caller{anyone, doomed} {
		must(r.Import(t.Context(), caller, strings.NewReader(lines.String())))
	}
	must(r.WriteItem(t.Context(), doomed, &api.ItemWrite{ContentId: "7", Delete: true}))
	into := must(r.CreateTag(t.Context(), router.Caller{User: "erased"}, &api.CreateTag{Name: "new"})).Tag.Id
	must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: tagID(t, r, "old"), Into: into}))
	must(r.EraseUser(t.Context(), anyone, &api.EraseUser{User: "erased"}))
	must(r.EraseUser(t.Context(), anyone, &api.EraseUser{User: "removed", RemoveTaggings: true}))
	cancelled := must(r.EraseUser(t.Context(), anyone, &api.EraseUser{User: "spared"}))
	deletion := must(r.DeleteNamespace(t.Context(), anyone, &api.Namespace{Name: "doomed"}))
	if job := must(r.CancelJob(t.Context(), cancelled.Id)); job.State != "cancelled" {
		t.Errorf("got %v", job)
	}
	_, err := r.CancelJob(t.Context(), deletion.Id)
	wantCode(t, "cancelling a deletion", err, problem.NotCancellable)
	if item := must(r.WriteItem(t.Context(), doomed, &api.ItemWrite{ContentId: "1", Add: []string{"reborn"}})).Item; item.Version != 1 {
		t.Errorf("a deleted namespace still has %v", item)
	}

	for crash := range 8 {
		disk = disk.CrashClone(vfs.CrashCloneCfg{})
		running, stop := routertest.Open(t, node.Config{FS: disk}, 0)
		for range 3 * crash { // each takes a round, while the jobs go on
			search(t, running, &api.Search{Q: "new", Freshness: strong})
		}
		disk = disk.CrashClone(vfs.CrashCloneCfg{})
		stop()
	}
	r, _ = routertest.Open(t, node.Config{FS: disk}, 0)
	awaitJobs(t, r)
	if got := export(t, r); strings.Count(got, `"tags":["new","x"]}`) != 3000 {
		t.Errorf("the export starts %.200s", got)
	}
	if tag := must(r.GetTag(t.Context(), anyone, &api.GetTag{Id: into})); tag.CreatedBy != "" || tag.Count != 3000 {
		t.Errorf("got %v", tag)
	}
	// Verify reads every row, so it would count what the deletion had left.
	if result := must(r.Verify(t.Context())); !result.Ok || result.Items != 3001 {
		t.Errorf("verify: %v", result)
	}
	if listed := must(r.ListNamespaces(t.Context())).Namespaces; len(listed) != 2 || listed[0].Items != 3000 || listed[1].Items != 1 {
		t.Errorf("got namespaces %v", listed)
	}
}
