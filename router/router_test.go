package router_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/protobuf/proto"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

var (
	anyone = router.Caller{}
	strong = &api.Freshness{Strong: true}
)

func TestMain(m *testing.M) {
	// These tests wait half of the time, except under the race detector, for which they are run with -short.
	if flag.Parse(); !testing.Short() {
		must(0, flag.Set("test.parallel", "4"))
		flag.Parse() // so that the command line still decides
	}
	m.Run()
}

// repeats is fewer with -short: under the race detector, Pebble takes a stack trace for each read of a table.
func repeats(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// must unwraps a result that the test depends on.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func attach(t *testing.T, r *router.Router, id string, names ...string) *api.WriteResult {
	return must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: id, Add: names}))
}

func search(t *testing.T, r *router.Router, request *api.Search) *api.SearchResult {
	return must(r.Search(t.Context(), anyone, request))
}

func hits(result *api.SearchResult) []api.Hit {
	return api.UnpackHits(result, func(hit api.Hit) api.Hit { return hit })
}

func hitIDs(result *api.SearchResult) (ids []string) {
	for _, hit := range hits(result) {
		ids = append(ids, hit.ContentID)
	}
	return ids
}

func export(t *testing.T, r *router.Router) string {
	var lines bytes.Buffer
	if err := r.Export(t.Context(), anyone, &lines); err != nil {
		t.Fatal(err)
	}
	return lines.String()
}

func wantCode(t *testing.T, what string, err error, code problem.Code) {
	t.Helper()
	if err == nil || problem.From(err).Code != code {
		t.Errorf("%s: got %#v, want %s", what, err, code)
	}
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	attach(t, r, "full", numbered("old", limits.TagsPerItem)...)
	snapshot := func() string {
		return export(t, r) + must(r.ListTags(t.Context(), anyone, &api.ListTags{Prefix: "new"})).String()
	}
	before := snapshot()
	for what, refused := range map[string]struct {
		write *api.ItemWrite
		code  problem.Code
	}{
		"no id":           {&api.ItemWrite{Add: []string{"new"}}, problem.InvalidRequest},
		"long id":         {&api.ItemWrite{ContentId: strings.Repeat("x", 1025), Add: []string{"new"}}, problem.LimitExceeded},
		"id not UTF-8":    {&api.ItemWrite{ContentId: "\xff", Add: []string{"new"}}, problem.InvalidRequest},
		"one bad name":    {&api.ItemWrite{ContentId: "a", Add: []string{"new", " "}}, problem.InvalidTagName},
		"long snippet":    {&api.ItemWrite{ContentId: "a", Add: []string{"new"}, Snippet: new(strings.Repeat("x", 4097))}, problem.LimitExceeded},
		"too many names":  {&api.ItemWrite{ContentId: "a", Add: numbered("new", 1001)}, problem.LimitExceeded},
		"one tag too far": {&api.ItemWrite{ContentId: "full", Add: []string{"new"}}, problem.LimitExceeded},
		"old version":     {&api.ItemWrite{ContentId: "full", Replace: &api.Strings{Values: []string{"new"}}, IfVersion: new(uint64(7))}, problem.VersionConflict},
		"add and remove":  {&api.ItemWrite{ContentId: "a", Add: []string{"new"}, Remove: []string{"NEW"}}, problem.InvalidRequest},
		"unknown tag id":  {&api.ItemWrite{ContentId: "full", RemoveTagId: new("old1")}, problem.NotFound},
	} {
		_, err := r.WriteItem(t.Context(), anyone, refused.write)
		wantCode(t, what, err, refused.code)
	}
	if after := snapshot(); after != before {
		t.Errorf("refused writes changed the data, which now ends in %q", after[len(after)-200:])
	}
}

func TestRetryWithARequestIDAppliesOnce(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	r, stop := routertest.Open(t, node.Config{FS: disk}, 0)
	add := &api.ItemWrite{ContentId: "a", Add: []string{"x"}}
	remove := &api.ItemWrite{ContentId: "a", Remove: []string{"x"}}
	as := func(sequence, floor uint64) router.Caller {
		return router.Caller{Request: &api.RequestID{Sender: 9, Sequence: sequence, Floor: floor}}
	}
	first := must(r.WriteItem(t.Context(), as(1, 1), add))
	must(r.WriteItem(t.Context(), anyone, remove))
	must(r.WriteItem(t.Context(), as(2, 1), remove)) // a no-op
	stop()

	r, _ = routertest.Open(t, node.Config{FS: disk}, 0)
	if again := must(r.WriteItem(t.Context(), as(1, 1), add)); !proto.Equal(again, first) {
		t.Errorf("the retry answered %v, want %v", again, first)
	}
	if item := must(r.GetItem(t.Context(), anyone, &api.GetItem{ContentId: "a"})); len(item.Tags()) != 0 {
		t.Errorf("the retry attached the tag again: %v", item)
	}
	must(r.WriteItem(t.Context(), as(3, 2), add))
	must(r.WriteItem(t.Context(), as(2, 2), remove))
	_, err := r.WriteItem(t.Context(), as(1, 1), remove)
	wantCode(t, "a copy of a finished request", err, problem.OutcomeUnknown)
	if item := must(r.GetItem(t.Context(), anyone, &api.GetItem{ContentId: "a"})); len(item.Tags()) != 1 {
		t.Errorf("a retried no-op removed the tag: %v", item)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	r, stop := routertest.Open(t, node.Config{FS: disk}, 0)
	add := &api.ItemWrite{ContentId: "a", Add: []string{"x"}}
	first := must(r.WriteItem(t.Context(), router.Caller{IdempotencyKey: "k"}, add))
	created := must(r.CreateTag(t.Context(), router.Caller{IdempotencyKey: "tag"}, &api.CreateTag{Name: "y"}))
	must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: "a", Delete: true}))
	stop()

	r, _ = routertest.Open(t, node.Config{FS: disk}, 0)
	if again := must(r.WriteItem(t.Context(), router.Caller{IdempotencyKey: "k"}, add)); !proto.Equal(again, first) {
		t.Errorf("the replay answered %v, want %v", again, first)
	}
	if again := must(r.CreateTag(t.Context(), router.Caller{IdempotencyKey: "tag"}, &api.CreateTag{Name: "y"})); !created.Created || !proto.Equal(again, created) {
		t.Errorf("the replay answered %v, want %v", again, created)
	}
	if must(r.CreateTag(t.Context(), anyone, &api.CreateTag{Name: "Y"})).Created {
		t.Error("an existing tag was reported as created")
	}
	for _, id := range numbered("other", 8) {
		_, err := r.WriteItem(t.Context(), router.Caller{IdempotencyKey: "k"}, &api.ItemWrite{ContentId: id, Add: []string{"x"}})
		wantCode(t, "the key on another item", err, problem.IdempotencyKeyReused)
	}
	if lines := export(t, r); lines != "" {
		t.Errorf("replays wrote %s", lines)
	}
	if !must(r.WriteItem(t.Context(), router.Caller{Namespace: "other", IdempotencyKey: "k"}, add)).Item.Exists {
		t.Error("a key held in another namespace")
	}
}

func TestConcurrentWritersShareANewTag(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	ids := make([]string, 25)
	var writers sync.WaitGroup
	for i := range ids {
		writers.Go(func() { ids[i] = attach(t, r, fmt.Sprint(i), "Fresh").Added.Id })
	}
	writers.Wait()
	tag := must(r.GetTag(t.Context(), anyone, &api.GetTag{Id: ids[0], Freshness: strong}))
	if len(slices.Compact(ids)) != 1 || tag.Count != 25 {
		t.Errorf("got ids %v and tag %v", ids, tag)
	}
}

func TestFreshReadsSeeTheWrite(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 2}, 4)
	var writers sync.WaitGroup
	for writer := range 9 {
		writers.Go(func() {
			tag, caller := fmt.Sprint("w", writer), anyone
			if writer%3 == 0 {
				caller.Session = router.NewSession()
			}
			for i := range 40 {
				id := fmt.Sprint(tag, "-", i)
				written := must(r.WriteItem(t.Context(), caller, &api.ItemWrite{ContentId: id, Add: []string{tag}}))
				freshness := [...]*api.Freshness{nil, strong, {Token: written.Token}}[writer%3]
				result := must(r.Search(t.Context(), caller, &api.Search{Q: tag, Count: true, Freshness: freshness}))
				if result.Count != uint64(i+1) || hitIDs(result)[0] != id {
					t.Errorf("%v after writing %s found %v", freshness, id, result)
					return
				}
			}
		})
	}
	writers.Wait()
}

// Every item always has exactly one of two tags, whose homes are updated separately.
func TestSearchSeesEachItemAtOneVersion(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 2}, 8)
	states, ids := numbered("state", 2), numbered("item", 16)
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for _, id := range ids {
		attach(t, r, id, states[0])
		writers.Go(func() {
			for i := 1; !stopped.Load(); i++ {
				must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: id, Replace: &api.Strings{Values: states[i%2:][:1]}}))
			}
		})
	}
	defer writers.Wait()
	defer stopped.Store(true)
	// Searches that wait together share a round, which takes most of their time.
	var searchers sync.WaitGroup
	for range 4 {
		searchers.Go(func() {
			for i := 0; i < 50 && !t.Failed(); i++ {
				if either := search(t, r, &api.Search{Q: "state0 OR state1", Count: true, Freshness: strong}); either.HitCount != 16 || either.Count != 16 {
					t.Errorf("a strong search missed an item that always matched: %v", either)
				}
				if both := search(t, r, &api.Search{Q: "state0 AND state1"}); both.HitCount != 0 {
					t.Errorf("a search found an item that never matched: %v", both)
				}
			}
		})
	}
	searchers.Wait()
}

// Each item is created with a tag that is new too, so none ever matches.
func TestSearchExcludesTagsCreatedWhileItRuns(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	attach(t, r, "first", "new::first")
	var writer sync.WaitGroup
	var written atomic.Int64
	names := numbered("new::", 300)
	writer.Go(func() {
		for _, name := range names {
			attach(t, r, name, name)
			written.Add(1)
		}
	})
	defer writer.Wait()
	for written.Load() < int64(len(names)) {
		for _, excluding := range []*api.Search{{Q: "NOT new::*", Freshness: strong}, {None: append(names, "new::first"), Freshness: strong}} {
			if found := hitIDs(search(t, r, excluding)); len(found) > 0 {
				t.Fatalf("found %v", found)
			}
		}
	}
}

func TestNamespacesAreSeparate(t *testing.T) {
	t.Parallel()
	r, other := routertest.New(t), router.Caller{Namespace: "other"}
	tag := attach(t, r, "a", "x").Added
	for _, when := range []string{"before its first write", "after it"} {
		result := must(r.Search(t.Context(), other, &api.Search{Q: "x OR NOT y", Count: true, Freshness: strong}))
		if result.Count != 0 || !slices.Contains(result.UnknownTags, "x") || must(r.GetItem(t.Context(), other, &api.GetItem{ContentId: "a"})).Exists {
			t.Errorf("%s, a namespace shows another's data: %v", when, result)
		}
		_, err := r.GetTag(t.Context(), other, &api.GetTag{Id: tag.Id})
		wantCode(t, "another namespace's tag", err, problem.NotFound)
		must(r.WriteItem(t.Context(), other, &api.ItemWrite{ContentId: "b", Add: []string{"y"}}))
	}
}

func TestBadSearchesAreRefused(t *testing.T) {
	t.Parallel()
	r, foreign := routertest.New(t), routertest.New(t)
	for _, each := range []*router.Router{r, foreign} {
		attach(t, each, "a", "x", "y")
		attach(t, each, "b", "x", "y", "x2")
	}
	cursorOf := func(r *router.Router, q string) string {
		return search(t, r, &api.Search{Q: q, Limit: new(int64(1)), Freshness: strong}).NextPage
	}
	for what, refused := range map[string]struct {
		search *api.Search
		code   problem.Code
	}{
		"syntax":           {&api.Search{Q: "x AND"}, problem.InvalidQuery},
		"page size":        {&api.Search{Limit: new(int64(1001))}, problem.LimitExceeded},
		"negative size":    {&api.Search{Limit: new(int64(-1))}, problem.InvalidRequest},
		"terms":            {&api.Search{None: numbered("t", limits.QueryTerms+1)}, problem.LimitExceeded},
		"prefix's terms":   {&api.Search{Q: "x*", None: numbered("t", limits.QueryTerms-1)}, problem.LimitExceeded},
		"page zero":        {&api.Search{Page: "0"}, problem.InvalidPage},
		"other query's":    {&api.Search{Q: "x", Page: cursorOf(r, "y")}, problem.InvalidPage},
		"other cluster's":  {&api.Search{Q: "x", Page: cursorOf(foreign, "x")}, problem.InvalidPage},
		"made-up token":    {&api.Search{Freshness: &api.Freshness{Token: "nonsense"}}, problem.InvalidToken},
		"foreign token":    {&api.Search{Freshness: &api.Freshness{Token: attach(t, foreign, "c", "x").Token}}, problem.InvalidToken},
		"unknown tag's id": {&api.Search{TagId: new(attach(t, foreign, "c", "x").Added.Id)}, problem.NotFound},
	} {
		_, err := r.Search(t.Context(), anyone, refused.search)
		wantCode(t, what, err, refused.code)
	}
	if result := search(t, r, &api.Search{Any: &api.Strings{Values: append(numbered("t", 10_000), "x")}}); result.HitCount != 2 {
		t.Errorf("a long OR found %v", hits(result))
	}
}

func TestListTagsPages(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	attach(t, r, "a", "role::B", "rol", "role::a", "role::c", "roles")
	for _, byNumber := range []bool{false, true} {
		var names []string
		for number, page := 1, ""; number == 1 || page != ""; number++ {
			if byNumber {
				page = fmt.Sprint(number)
			}
			listed := must(r.ListTags(t.Context(), anyone, &api.ListTags{Prefix: "Role:", Limit: 2, Page: page, Freshness: strong}))
			for _, tag := range listed.Tags {
				names = append(names, fmt.Sprint(tag.Name, " ", tag.Count))
			}
			page = listed.NextPage
		}
		if want := []string{"role::a 1", "role::B 1", "role::c 1"}; !slices.Equal(names, want) {
			t.Errorf("listed %v, want %v", names, want)
		}
	}
}
