package router_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/query/querytest"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// trial makes seeded random writes to a router and to the model, and compares the two.
type trial struct {
	*testing.T
	random *rand.Rand
	router *router.Router
	caller router.Caller
	model  *model
	items  int
	token  string // of the last write
}

func (tr *trial) tag() string { return "t" + strconv.Itoa(tr.random.IntN(1+tr.random.IntN(30))) }

func (tr *trial) tags(most int) []string {
	names := make([]string, tr.random.IntN(most+1))
	for i := range names {
		names[i] = tr.tag()
	}
	return names
}

func (tr *trial) label(prefix string) string {
	return [...]string{"", prefix + "1", prefix + "2"}[tr.random.IntN(3)]
}

func (tr *trial) sometimes(text string) *string {
	if tr.random.IntN(2) == 0 {
		return nil
	}
	return &text
}

func (tr *trial) randomWrite() *api.ItemWrite {
	write := &api.ItemWrite{ContentId: "item-" + strconv.Itoa(tr.random.IntN(tr.items))}
	switch tr.random.IntN(10) {
	case 0:
		write.Delete = true
	case 1, 2:
		write.Remove = tr.tags(4)
		write.Add = slices.DeleteFunc(tr.tags(1), func(tag string) bool { return slices.Contains(write.Remove, tag) })
	case 3, 4, 5:
		write.Add = tr.tags(3)
	default:
		write.Create, write.Replace = true, &api.Strings{Values: tr.tags(5)}
		write.Service, write.Scope = tr.sometimes(tr.label("service")), tr.sometimes(tr.label("scope"))
		write.Snippet = tr.sometimes(tr.label("snippet"))
	}
	switch tr.random.IntN(10) {
	case 0:
		write.IfVersion = new(tr.model.get(write.ContentId).version + uint64(tr.random.IntN(2)))
	case 1:
		write.SourceVersion = new(uint64(tr.random.IntN(5)))
	}
	return write
}

func outcome(applied bool, refusal *api.Problem) string {
	switch {
	case refusal.GetCode() == string(problem.VersionConflict):
		return "conflict"
	case refusal != nil:
		return refusal.Detail
	case applied:
		return "applied"
	default:
		return "ignored"
	}
}

func (tr *trial) writeOne() {
	write := tr.randomWrite()
	result, err := tr.router.WriteItem(tr.Context(), tr.caller, write)
	var refusal *api.Problem
	if err != nil {
		refusal = problem.From(err).Message()
	}
	if got, want := outcome(result.GetApplied(), refusal), tr.model.apply(write); got != want {
		tr.Fatalf("%v: %s, want %s", write, got, want)
	}
	if err == nil {
		tr.compareItem(result.Item)
	}
}

func (tr *trial) writeBatch(size int) {
	batch := &api.Batch{}
	var want []string
	// A new id takes its place in the order at its first mention, so that one must store something.
	for len(batch.Items) < size {
		write := tr.randomWrite()
		if tr.model.byID[write.ContentId] != nil || write.Create && write.IfVersion == nil {
			batch.Items, want = append(batch.Items, write), append(want, tr.model.apply(write))
		}
	}
	result, err := tr.router.WriteBatch(tr.Context(), tr.caller, batch)
	if err != nil {
		tr.Fatal(err)
	}
	for i, entry := range result.Results {
		if got := outcome(entry.Applied, entry.Error); got != want[i] {
			tr.Fatalf("%v in a batch: %s, want %s", batch.Items[i], got, want[i])
		}
	}
	tr.token = result.Token
}

func tagNames(item *api.Item) []string {
	names := []string{}
	for _, tag := range item.Tags() {
		names = append(names, tag.Name)
	}
	return names
}

func (tr *trial) compareItem(item *api.Item) {
	tr.Helper()
	want := tr.model.get(item.ContentId)
	got := modelItem{item.ContentId, item.Service, item.Scope, item.Snippet, tagNames(item), item.Exists, item.Version, want.source}
	if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want.normal()) {
		tr.Fatalf("got item %+v, want %+v", got, want)
	}
}

func (tr *trial) compareItems() {
	tr.Helper()
	get := &api.GetItems{}
	for i := range tr.items {
		get.ContentIds = append(get.ContentIds, "item-"+strconv.Itoa(i))
	}
	items, err := tr.router.GetItems(tr.Context(), tr.caller, get)
	if err != nil {
		tr.Fatal(err)
	}
	for _, item := range items.Items {
		tr.compareItem(item)
	}
}

func (tr *trial) randomSearch() (*api.Search, func(*modelItem) bool) {
	text, matches := querytest.Random(tr.random, tr.tag, tr.random.IntN(4))
	search := &api.Search{Q: text}
	if tr.random.IntN(2) == 0 {
		return search, func(item *modelItem) bool { return matches(item.tags) }
	}
	search.All, search.None, search.Service = tr.tags(1), tr.tags(2), tr.label("service")
	if tr.random.IntN(3) == 0 {
		search.Any = &api.Strings{Values: tr.tags(3)}
	}
	if tr.random.IntN(3) == 0 {
		search.Scopes = &api.Strings{Values: []string{tr.label("scope"), tr.label("scope")}[:tr.random.IntN(3)]}
	}
	return search, func(item *modelItem) bool {
		has := func(tag string) bool { return slices.Contains(item.tags, tag) }
		return matches(item.tags) && !slices.ContainsFunc(search.None, has) &&
			!slices.ContainsFunc(search.All, func(tag string) bool { return !has(tag) }) &&
			(search.Any == nil || slices.ContainsFunc(search.Any.Values, has)) &&
			(search.Service == "" || search.Service == item.service) &&
			(search.Scopes == nil || item.scope != "" && slices.Contains(search.Scopes.Values, item.scope))
	}
}

// compareSearch checks the count, every page by cursor, and one page by number.
func (tr *trial) compareSearch(search *api.Search, want []string) {
	tr.Helper()
	limit := min(1+tr.random.IntN(max(5, len(want)/2)), 1000)
	search.Limit, search.Count = new(int64(limit)), true
	ask := func(page string) (ids []string, next string) {
		search.Page = page
		result, err := tr.router.Search(tr.Context(), tr.caller, search)
		if err != nil || result.Count != uint64(len(want)) {
			tr.Fatalf("%v: count %d and error %v, want %d", search, result.GetCount(), err, len(want))
		}
		for _, hit := range hits(result) {
			if item := tr.model.get(hit.ContentID); hit.Service != item.service || hit.Snippet != item.snippet {
				tr.Fatalf("%v: hit %v, want %+v", search, hit, item)
			}
			ids = append(ids, hit.ContentID)
		}
		return ids, result.NextPage
	}
	page := func(number int) []string { return want[min((number-1)*limit, len(want)):min(number*limit, len(want))] }
	for number, next := 1, ""; number == 1 || next != ""; number++ {
		var got []string
		if got, next = ask(next); !slices.Equal(got, page(number)) || (next != "") != (len(page(number+1)) > 0) {
			tr.Fatalf("%v: page %d is %v with next %q, want %v", search, number, got, next, page(number))
		}
	}
	number := 1 + tr.random.IntN(len(want)/limit+2)
	if got, _ := ask(strconv.Itoa(number)); !slices.Equal(got, page(number)) {
		tr.Fatalf("%v: got %v, want %v", search, got, page(number))
	}
}

// compareSearches starts with a strong search, so that the default ones after it find the index at rest.
func (tr *trial) compareSearches(count int) {
	tr.Helper()
	for i := range count {
		search, matches := tr.randomSearch()
		search.Freshness = &api.Freshness{Strong: i%4 == 0}
		tr.compareSearch(search, tr.model.search(matches))
	}
}

// writeAndCompare makes single writes and batches, and follows them with searches of every freshness.
func (tr *trial) writeAndCompare() {
	for range repeats(4, 1) {
		for range 50 {
			tr.writeOne()
		}
		tr.compareSearches(1)
		tr.writeBatch(tr.items / 4)
		search, matches := tr.randomSearch()
		search.Freshness = &api.Freshness{Token: tr.token}
		tr.compareSearch(search, tr.model.search(matches))
		tr.compareSearches(repeats(20, 5))
	}
}

func TestRandomWritesAndQueriesMatchTheModel(t *testing.T) {
	for seed, shape := range []struct {
		groups, items int
		stripeBits    uint32
		memoryBytes   int64
	}{
		{groups: 2, items: 40, stripeBits: 1},
		{groups: 5, items: 300, stripeBits: 3},
		// So little memory that rows are checkpointed and evicted all the time.
		{groups: 3, items: 600, stripeBits: 6, memoryBytes: 200 << 10},
		// Enough items for dense postings, and for pages that walk stripes.
		{groups: 4, items: 9000, stripeBits: 9, memoryBytes: 4 << 20},
	} {
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			config := node.Config{FS: vfs.NewMem(), StripeBits: shape.stripeBits, MemoryBytes: shape.memoryBytes}
			tr := &trial{T: t, random: rand.New(rand.NewPCG(uint64(seed), 1)), model: newModel(), items: shape.items}
			for life := range 3 {
				var stop func()
				tr.router, stop = routertest.Open(t, config, shape.groups)
				tr.compareSearches(4)
				// The first life has no split tag. The last begins with the shapes that the second left.
				if life == 0 {
					tr.writeAndCompare()
				} else {
					tr.whileReshaping(5*time.Millisecond, tr.writeAndCompare)
				}
				tr.compareItems()
				stop()
			}
		})
	}
}
