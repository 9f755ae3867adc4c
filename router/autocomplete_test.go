package router_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// wantCompletions checks a strong autocomplete against "name:count name:count".
func wantCompletions(t *testing.T, r *router.Router, request *api.Autocomplete, want string) {
	t.Helper()
	request.Freshness = strong
	var got []string
	for _, tag := range must(r.Autocomplete(t.Context(), anyone, request)).Tags {
		got = append(got, fmt.Sprint(tag.Name, ":", tag.Count))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%v completes to %q, want %q", request, got, want)
	}
}

// useTags puts names on so many items of a scope.
func useTags(t *testing.T, r *router.Router, scope string, items int, names ...string) {
	for _, id := range numbered(scope+"/"+names[0]+"/", items) {
		must(r.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: id, Scope: &scope, Add: names}))
	}
}

func idOfTag(t *testing.T, r *router.Router, name string) string {
	return must(r.CreateTag(t.Context(), anyone, &api.CreateTag{Name: name})).Tag.Id
}

func TestAutocompleteMatchesAndRanks(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	wantCompletions(t, r, &api.Autocomplete{Q: "a"}, "")
	for name, items := range map[string]int{"Backend": 2, "back-office": 1, "roll back": 3, "black": 5, "feedback": 4, "Côte": 2, "cote": 1} {
		useTags(t, r, "s", items, name)
	}
	idOfTag(t, r, "backlog")
	for q, want := range map[string]string{
		"":        "black:5 feedback:4 roll back:3 Backend:2 Côte:2 back-office:1 cote:1 backlog:0",
		"BAC":     "roll back:3 Backend:2 back-office:1 backlog:0",
		"back":    "roll back:3 Backend:2 back-office:1 backlog:0 black:5",
		"bca":     "",
		"bakcend": "Backend:2",
		"bckend":  "Backend:2",
		"baackl":  "backlog:0",
		"offize":  "back-office:1",
		"roll b":  "roll back:3",
		"cot":     "Côte:2 cote:1",
		"côt":     "Côte:2 cote:1",
	} {
		wantCompletions(t, r, &api.Autocomplete{Q: q}, want)
	}
	wantCompletions(t, r, &api.Autocomplete{Q: "back", Limit: 2}, "roll back:3 Backend:2")

	_, err := r.Autocomplete(t.Context(), anyone, &api.Autocomplete{Q: "a\x00"})
	wantCode(t, "a control character", err, problem.InvalidTagName)
	_, err = r.Autocomplete(t.Context(), anyone, &api.Autocomplete{Limit: -1})
	wantCode(t, "a negative limit", err, problem.InvalidRequest)
}

func TestAutocompleteFollowsUseAcrossARestart(t *testing.T) {
	t.Parallel()
	config := node.Config{FS: vfs.NewMem()}
	r, stop := routertest.Open(t, config, 0)
	useTags(t, r, "s", 2, numbered("tag", 300)...)
	if got := must(r.Autocomplete(t.Context(), anyone, &api.Autocomplete{Q: "t"})).Tags; len(got) != 10 {
		t.Errorf("got %d tags by default", len(got))
	}
	useTags(t, r, "s", 3, "tag99")
	useTags(t, r, "s", 4, "tardy")
	wantCompletions(t, r, &api.Autocomplete{Q: "t", Limit: 3}, "tag99:5 tardy:4 tag0:2")
	stop()
	r, _ = routertest.Open(t, config, 0)
	wantCompletions(t, r, &api.Autocomplete{Q: "t", Limit: 3}, "tag99:5 tardy:4 tag0:2")
}

func TestAutocompleteWithinScopes(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	for batch := range 6 {
		useTags(t, r, "secret", 3, numbered(fmt.Sprint("report", batch, "x"), 1000)...)
	}
	useTags(t, r, "secret", 3, "reorg")
	useTags(t, r, "public", 1, "reorg")
	useTags(t, r, "public", 2, "reply")
	useTags(t, r, "public", 1, "other")
	idOfTag(t, r, "rest")
	for q, want := range map[string]string{
		"": "reply:2 other:1 reorg:1", "re": "reply:2 reorg:1", "reo": "reorg:1", "repo": "reply:2 reorg:1", "reor": "reorg:1", "report": "",
	} {
		wantCompletions(t, r, &api.Autocomplete{Q: q, Scopes: &api.Strings{Values: []string{"public"}}}, want)
	}
	wantCompletions(t, r, &api.Autocomplete{Q: "re", Limit: 1, Scopes: &api.Strings{Values: []string{"public", "secret"}}}, "reorg:4")
	wantCompletions(t, r, &api.Autocomplete{Q: "re", Scopes: &api.Strings{}}, "")
	wantCompletions(t, r, &api.Autocomplete{Q: "re", Scopes: &api.Strings{Values: []string{"unknown"}}}, "")
}

func TestAutocompleteFollowsChangesThroughEveryRouter(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 2)
	r, ctx := c.Router, t.Context()
	want := func(q, completions string) {
		t.Helper()
		wantCompletions(t, r, &api.Autocomplete{Q: q}, completions)
		for _, n := range c.Nodes {
			if n.Router != nil {
				wantCompletions(t, n.Router, &api.Autocomplete{Q: q}, completions)
			}
		}
	}
	useTags(t, r, "s", 2, "js", "javascript")
	useTags(t, r, "s", 1, "js")
	useTags(t, r, "other", 1, "js")
	want("j", "js:3 javascript:2")
	jvm := idOfTag(t, r, "jvm")
	want("jv", "jvm:0")

	must(r.RenameTag(ctx, anyone, &api.RenameTag{Id: jvm, Name: "Kotlin"}))
	want("jv", "")
	must(r.ChangeSynonym(ctx, anyone, &api.ChangeSynonym{Id: jvm, Name: "android kt"}))
	want("k", "Kotlin:0")
	want("and", "Kotlin:0")
	must(r.ChangeSynonym(ctx, anyone, &api.ChangeSynonym{Id: jvm, Name: "android kt", Remove: true}))
	want("and", "")
	must(r.MergeTag(ctx, anyone, &api.MergeTag{Id: idOfTag(t, r, "js"), Into: idOfTag(t, r, "javascript")}))
	want("j", "javascript:3")
	must(r.DeleteTag(ctx, anyone, &api.DeleteTag{Id: jvm}))
	want("", "javascript:3")

	c.Nodes[0].Stop()
	useTags(t, r, "s", 4, "java")
	want("j", "java:4 javascript:3")
}

func TestAutocompleteKeepsToItsNamespace(t *testing.T) {
	t.Parallel()
	r, other := routertest.New(t), router.Caller{Namespace: "other"}
	wantOther := func(tags int) {
		t.Helper()
		if got := must(r.Autocomplete(t.Context(), other, &api.Autocomplete{Q: "a"})).Tags; len(got) != tags {
			t.Errorf("the other namespace has %v, want %d tags", got, tags)
		}
	}
	useTags(t, r, "s", 1, "apple")
	must(r.CreateTag(t.Context(), other, &api.CreateTag{Name: "apricot"}))
	wantOther(1)
	wantCompletions(t, r, &api.Autocomplete{Q: "a"}, "apple:1")
	must(r.DeleteNamespace(t.Context(), anyone, &api.Namespace{Name: other.Namespace}))
	wantOther(0)
	wantCompletions(t, r, &api.Autocomplete{Q: "a"}, "apple:1")
}
