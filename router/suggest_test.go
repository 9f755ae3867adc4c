package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/protobuf/proto"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// teacher writes items, and asks for suggestions that follow them.
type teacher struct {
	*testing.T
	router *router.Router
	caller router.Caller
	scope  string
}

func newTeacher(t *testing.T) teacher { return teacher{T: t, router: routertest.New(t)} }

func (t teacher) tag(id, snippet string, names ...string) {
	must(t.router.WriteItem(t.Context(), t.caller,
		&api.ItemWrite{ContentId: id, Snippet: &snippet, Scope: &t.scope, Replace: &api.Strings{Values: names}}))
}

func (t teacher) ask(request *api.Suggest) *api.Suggestions {
	request.Freshness = strong
	return must(t.router.Suggest(t.Context(), t.caller, request))
}

func (t teacher) want(request *api.Suggest, names ...string) {
	t.Helper()
	var got []string
	for _, tag := range t.ask(request).Tags {
		got = append(got, tag.Name)
	}
	if !slices.Equal(got, names) {
		t.Errorf("%v: got %q, want %q", request, got, names)
	}
}

func (t teacher) id(name string) string {
	return must(t.router.CreateTag(t.Context(), t.caller, &api.CreateTag{Name: name})).Tag.Id
}

func TestSuggestFollowsTextTagsAndHabits(t *testing.T) {
	t.Parallel()
	s := newTeacher(t)
	s.want(&api.Suggest{Text: "anything"})
	for _, id := range numbered("chore", 3) {
		s.tag(id, "routine", "chore")
	}
	s.tag("1", "app crashes at start", "bug", "urgent")
	s.tag("2", "crashes again", "bug")
	s.tag("new", "it crashes", "bug")
	ana := s
	ana.caller.User = "ana"
	ana.tag("3", "", "mine")

	s.want(&api.Suggest{}, "chore", "bug", "urgent", "mine")
	s.want(&api.Suggest{Text: "CRASHES!", Limit: 2}, "bug", "urgent")
	s.want(&api.Suggest{TagNames: []string{"URGENT", "unknown", " "}, ContentId: "unknown"}, "bug", "chore", "mine")
	s.want(&api.Suggest{ContentId: "new", Limit: 2}, "urgent", "chore")
	ana.want(&api.Suggest{Limit: 1}, "mine")
	must(s.router.WriteItem(t.Context(), anyone, &api.ItemWrite{ContentId: "3", Add: []string{"chore"}}))
	if tags := ana.ask(&api.Suggest{Limit: 2}).Tags; tags[1].Score != 0 {
		t.Errorf("another's tagging counts as a habit: %v", tags)
	}

	s.tag("1", "app crashes at start", "defect")
	s.tag("2", "crashes again", "defect")
	s.tag("new", "it crashes")
	s.want(&api.Suggest{Text: "crashes", Limit: 2}, "defect", "chore")
}

func TestSuggestReadsWordsOfAnyScript(t *testing.T) {
	t.Parallel()
	s := newTeacher(t)
	named := map[string]string{
		"Is C# slow?": "c#", "c++11 or C++": "c++", "plain C.": "c", "on .NET": ".net", "a net": "net", "(Node.js)": "node.js",
		"two Dark Modes": "dark-mode", "STRASSE": "Straße", "東京都の天気": "天気", "हिन्दी में": "हिन्दी",
	}
	for _, name := range named {
		s.id(name)
	}
	for text, name := range named {
		s.want(&api.Suggest{Text: text, Limit: 1}, name)
	}
	s.tag("1", "数据库连接失败", "zh")
	s.tag("2", "Ошибка сети", "ru")
	s.tag("3", "ฐานข้อมูลล่ม", "th")
	for text, name := range map[string]string{"无法连接": "zh", "ОШИБКА": "ru", "ข้อมูลหาย": "th"} {
		s.want(&api.Suggest{Text: text, Limit: 1}, name)
	}
}

func TestSuggestKeepsToAPrefix(t *testing.T) {
	t.Parallel()
	s := newTeacher(t)
	s.tag("1", "crash", "bug", "urgent")
	s.tag("2", "compile", "build")
	s.tag("3", "link", "build")
	s.id("Budget")
	s.want(&api.Suggest{Text: "urgent crash", Prefix: "BU"}, "bug", "build", "Budget")
	s.want(&api.Suggest{TagNames: []string{"build"}, Prefix: "bu"}, "bug", "Budget")
	s.want(&api.Suggest{Text: "crash", Prefix: "z"})
}

func TestSuggestFollowsMergesAndDeletes(t *testing.T) {
	t.Parallel()
	s := newTeacher(t)
	s.tag("1", "crash", "bug", "defect", "obsolete")
	s.tag("2", "crash", "defect", "ui")
	s.ask(&api.Suggest{Text: "crash"})
	must(s.router.MergeTag(t.Context(), anyone, &api.MergeTag{Id: s.id("defect"), Into: s.id("bug")}))
	must(s.router.DeleteTag(t.Context(), anyone, &api.DeleteTag{Id: s.id("obsolete")}))
	s.want(&api.Suggest{Text: "crash, a defect"}, "bug", "ui")
	s.want(&api.Suggest{Text: "crash", Prefix: "def"}, "bug")
	s.want(&api.Suggest{Text: "crash", TagNames: []string{"defect"}}, "ui")
	s.want(&api.Suggest{ContentId: "1"}, "ui")
}

func TestSuggestShowsNothingOutsideItsScopes(t *testing.T) {
	t.Parallel()
	s := newTeacher(t)
	s.scope, s.caller.User = "open", "ana"
	s.tag("1", "budget for servers", "money", "ops")
	s.tag("2", "servers are down", "ops")
	answers := func() (all []*api.Suggestions) {
		for _, request := range []*api.Suggest{
			{}, {Text: "merger budget servers"}, {TagNames: []string{"merger", "ops"}}, {ContentId: "secret0"}, {Prefix: "m"},
		} {
			request.Scopes = &api.Strings{Values: []string{"open", "unknown"}}
			all = append(all, s.ask(request))
		}
		return all
	}
	before := answers()
	for i, id := range numbered("secret", 60) {
		s.scope = []string{"closed", ""}[i%2]
		s.tag(id, "budget for the merger", "merger", "money")
	}
	for i, after := range answers() {
		if len(after.Tags) == 0 || !proto.Equal(before[i], after) {
			t.Errorf("hidden items changed answer %d from %v to %v", i, before[i], after)
		}
	}
	s.want(&api.Suggest{Text: "merger", Scopes: &api.Strings{}})
	s.want(&api.Suggest{Text: "merger", Limit: 1}, "merger")
}

func TestSuggestDependsOnlyOnTheItems(t *testing.T) {
	t.Parallel()
	config := node.Config{FS: vfs.NewMem(), StripeBits: 4}
	r, stop := routertest.Open(t, config, 3)
	s, request := teacher{T: t, router: r}, &api.Suggest{Text: "word1 word2 word3", TagNames: []string{"tag1"}}
	for i := range 150 {
		s.tag(fmt.Sprint(i*7%50), fmt.Sprint("word", i%5, " word", i%3), fmt.Sprint("tag", i%7), fmt.Sprint("tag", i%4))
		if i%10 == 0 {
			s.ask(request)
		}
	}
	kept := s.ask(request)
	stop()
	s.router, _ = routertest.Open(t, config, 3)
	if rebuilt := s.ask(request); kept.Tags[0].Score == 0 || !proto.Equal(kept, rebuilt) {
		t.Errorf("an index kept up to date says %v, and a new one %v", kept, rebuilt)
	}
}

func TestSuggestWeighsStripesByTheirItems(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 4}, 3)
	s := teacher{T: t, router: r}
	for _, id := range numbered("old", 15) {
		s.tag(id, "crash", "bug")
	}
	s.tag("first of its stripe", "crash", "oddity")
	s.want(&api.Suggest{Text: "crash"}, "bug", "oddity")
}

func TestBadSuggestsAreRefused(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	for what, refused := range map[string]struct {
		request *api.Suggest
		code    problem.Code
	}{
		"long text":      {&api.Suggest{Text: strings.Repeat("x", 64<<10+1)}, problem.LimitExceeded},
		"text not UTF-8": {&api.Suggest{Text: "\xff"}, problem.InvalidRequest},
		"negative limit": {&api.Suggest{Limit: -1}, problem.InvalidRequest},
		"too many names": {&api.Suggest{TagNames: numbered("tag", 1001)}, problem.LimitExceeded},
	} {
		_, err := r.Suggest(t.Context(), anyone, refused.request)
		wantCode(t, what, err, refused.code)
	}
}
