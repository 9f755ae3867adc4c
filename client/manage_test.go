package client_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
)

func TestManageTags(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t), t.Context()
	tags := must(c.Attach(ctx, "1", []string{"ui", "ux"})).Item.Tags
	must(c.Attach(ctx, "2", []string{"ui"}))
	ui, ux := tags[0].ID, tags[1].ID

	_, err := c.RenameTag(ctx, ui, "UX")
	wantError(t, err, client.ErrNameInUse)
	equal(t, "name", must(c.RenameTag(ctx, ux, "design")).Name, "design")
	equal(t, "synonyms", must(c.AddSynonym(ctx, ux, "look")).Synonyms, []string{"look"})
	equal(t, "synonyms", must(c.RemoveSynonym(ctx, ux, "look")).Synonyms, nil)

	preview := must(c.PreviewMerge(ctx, ui, ux))
	equal(t, "counts", []int64{preview.SourceCount, preview.TargetCount, preview.MergedCount}, []int64{2, 1, 2})
	merged := must(c.MergeTag(ctx, ui, ux))
	equal(t, "merged tag", merged.Tag, preview.Tag)
	equal(t, "job", must(c.Job(ctx, merged.JobID)).Kind, "sweep")

	equal(t, "error", c.DeleteTag(ctx, ux), nil)
	equal(t, "tags", must(c.Tags(ctx, "1")), nil)
}

func TestRateLimitIsNotRetried(t *testing.T) {
	t.Parallel()
	c := newClient(t).With(client.WithUser("ana"))
	var many []string
	for i := range 500 {
		many = append(many, strconv.Itoa(i))
	}
	must(c.Attach(t.Context(), "1", many))
	_, _, err := c.CreateTag(t.Context(), "more")
	wantError(t, err, client.ErrRateLimited)
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.RetryAfter <= 0 || refusal.Unwrap() != nil {
		t.Errorf("got %#v", err)
	}
}

func TestDiscoveryReadsItsWrites(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t), t.Context()
	tags := must(c.Put(ctx, "1", client.Fields{Scope: new("web"), Tags: []string{"c++", "c"}})).Item.Tags
	must(c.Put(ctx, "2", client.Fields{Scope: new("web"), Tags: []string{"c"}}))
	plus, plain := client.TagCount{ID: tags[0].ID, Name: "c++", Count: 1}, client.TagCount{ID: tags[1].ID, Name: "c", Count: 2}

	equal(t, "popular", must(c.Popular(ctx, client.PopularQuery{})), []client.TagCount{plain, plus})
	equal(t, "completions", must(c.Autocomplete(ctx, client.AutocompleteQuery{Text: "c+", Limit: 1})), []client.TagCount{plus})
	equal(t, "related", must(c.Search(ctx, client.Query{Related: 1})).Related, []client.TagCount{plain})
	equal(t, "matches", ids(must(c.Search(ctx, client.Query{Text: "c++"}))), []string{"1"})
	equal(t, "suggestions", len(must(c.Suggest(ctx, client.SuggestQuery{ItemID: "2"}))), 1)

	none := client.InScopes()
	equal(t, "popular", must(c.Popular(ctx, client.PopularQuery{Scopes: none})), nil)
	equal(t, "completions", must(c.Autocomplete(ctx, client.AutocompleteQuery{Text: "c", Scopes: none})), nil)
	equal(t, "suggestions", must(c.Suggest(ctx, client.SuggestQuery{Tags: []string{"c"}, Scopes: none})), nil)
	equal(t, "tags", must(c.ListTags(ctx, client.TagQuery{Scopes: none})).Tags, nil)
}

func TestEraseUserAndDeleteNamespace(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t).With(client.WithNamespace("acme")), t.Context()
	equal(t, "error", c.CreateNamespace(ctx, "acme"), nil)
	equal(t, "namespaces", must(c.Namespaces(ctx)), []client.Namespace{{Name: "acme"}})
	must(c.With(client.WithUser("ana")).Attach(ctx, "1", []string{"a"}))
	for job := must(c.EraseUserAndTaggings(ctx, "ana")); job.State == client.JobRunning; job = must(c.Job(ctx, job.ID)) {
		time.Sleep(5 * time.Millisecond)
	}
	equal(t, "tags", must(c.Tags(ctx, "1")), nil)

	deletion := must(c.DeleteNamespace(ctx, "acme"))
	equal(t, "newest job", must(c.Jobs(ctx))[0].ID, deletion.ID)
	equal(t, "namespaces", must(c.Namespaces(ctx)), nil)
}
