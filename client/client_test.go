package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tagshard/tagshard/client"
)

func TestItemWrites(t *testing.T) {
	c, ctx := newClient(t).With(client.WithUser("alice")), t.Context()
	tagsAfter := func(written client.Written, err error) []string { return names(must(written, err).Item.Tags) }

	equal(t, "Attach", tagsAfter(c.Attach(ctx, "a", []string{"Bug", "ui", "db"})), []string{"Bug", "ui", "db"})
	equal(t, "Detach", tagsAfter(c.Detach(ctx, "a", []string{"UI", "absent"})), []string{"Bug", "db"})
	equal(t, "Edit", tagsAfter(c.Edit(ctx, "a", []string{"new"}, []string{"db"})), []string{"Bug", "new"})

	bug := must(c.Tags(ctx, "a"))[0]
	if tagging := must(c.Tagging(ctx, "a", bug.ID)); tagging.Tag != bug || tagging.User != "alice" || tagging.At.IsZero() {
		t.Errorf("Tagging = %+v", tagging)
	}
	equal(t, "DetachByID", tagsAfter(c.DetachByID(ctx, "a", bug.ID)), []string{"new"})
	equal(t, "Put with nil Tags", tagsAfter(c.Put(ctx, "a", client.Fields{Snippet: new("text")})), []string{"new"})
	equal(t, "Put with empty Tags", tagsAfter(c.Put(ctx, "a", client.Fields{Tags: []string{}})), nil)
	equal(t, "SetTags", tagsAfter(c.SetTags(ctx, "a", []string{"x"})), []string{"x"})
	equal(t, "SetTags with nil", tagsAfter(c.SetTags(ctx, "a", nil)), nil)
	equal(t, "snippet", must(c.Item(ctx, "a")).Snippet, "text")

	must(c.Delete(ctx, "a"))
	_, err := c.Item(ctx, "a")
	wantError(t, err, client.ErrNotFound)
	equal(t, "tags of a deleted item", must(c.Tags(ctx, "a")), nil)
}

func TestWriteOptions(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	first := must(c.Attach(ctx, "a", []string{"x"}, client.IfVersion(0), client.IdempotencyKey("k")))
	_, err := c.Attach(ctx, "a", []string{"y"}, client.IfVersion(0))
	wantError(t, err, client.ErrVersionConflict)

	must(c.Detach(ctx, "a", []string{"x"}, client.IfVersion(first.Item.Version)))
	replay := must(c.Attach(ctx, "a", []string{"x"}, client.IfVersion(0), client.IdempotencyKey("k")))
	equal(t, "replayed item", replay.Item, first.Item)
	equal(t, "tags after the replay", must(c.Tags(ctx, "a")), nil)

	equal(t, "newer applied", must(c.Delete(ctx, "a", client.SourceVersion(7))).Applied, true)
	equal(t, "older applied", must(c.Put(ctx, "a", client.Fields{}, client.SourceVersion(6))).Applied, false)

	_, err = c.Batch(ctx, []client.BatchItem{{ID: "a"}}, client.IfVersion(1))
	wantError(t, err, client.ErrInvalid)
}

func TestBatch(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	result := must(c.Batch(ctx, []client.BatchItem{
		{ID: "bare"},
		{ID: "bad", Fields: client.Fields{Tags: []string{" "}}},
		{ID: "tagged", Fields: client.Fields{Tags: []string{"x"}}},
	}))
	equal(t, "first entry", result.Entries[0], client.BatchEntry{ID: "bare", Applied: true})
	wantError(t, result.Entries[1].Err, client.ErrInvalid)
	for i, item := range must(c.Items(ctx, []string{"bare", "bad", "tagged"})) {
		equal(t, "exists "+item.ID, item.Exists, i != 1)
	}
}

func TestDictionary(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	tag, created, err := c.CreateTag(ctx, "Bug")
	if err != nil || !created || tag.NormalizedName != "bug" {
		t.Fatalf("CreateTag = %+v, %t, %v", tag, created, err)
	}
	must(c.Attach(ctx, "a", []string{"BUG", "build", "buy", "other"}))
	equal(t, "count", must(c.Tag(ctx, tag.ID)).Count, 1)
	equal(t, "id by name", must(c.TagByName(ctx, "bug", client.Strong())).ID, tag.ID)
	equal(t, "tag name of a search", must(c.Search(ctx, client.Query{TagID: tag.ID})).TagName, "Bug")
	_, err = c.TagByName(ctx, "absent")
	wantError(t, err, client.ErrNotFound)

	var listed []string
	for tag, err := range c.ListAllTags(ctx, client.TagQuery{Prefix: "bu", Limit: 2}) {
		listed = append(listed, must(tag, err).Name)
	}
	equal(t, "listed", listed, []string{"Bug", "build", "buy"})
}

func TestNilListDiffersFromEmpty(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	must(c.Put(ctx, "a", client.Fields{Scope: new("s"), Tags: []string{"x"}}))
	equal(t, "nil lists", must(c.Count(ctx, client.Query{})), 1)
	equal(t, "full lists", must(c.Count(ctx, client.Query{Any: []string{"x"}, Scopes: client.InScopes("s")})), 1)
	equal(t, "empty Any", must(c.Count(ctx, client.Query{Any: []string{}})), 0)
	equal(t, "a viewer whose scopes are nil", must(c.Count(ctx, client.Query{Scopes: client.InScopes([]string(nil)...)})), 0)
}

func TestSearchAll(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	for _, id := range []string{"1", "2", "3", "4", "5"} {
		must(c.Attach(ctx, id, []string{"x"}))
	}
	hits := c.SearchAll(ctx, client.Query{Text: "x", Limit: 2})
	for _, want := range []string{"543", "54321"} {
		got := ""
		for hit, err := range hits {
			if got += must(hit, err).ID; got == want {
				break
			}
		}
		equal(t, "hits", got, want)
	}
	var failures []error
	for _, err := range c.SearchAll(ctx, client.Query{Text: "x AND"}) {
		failures = append(failures, err)
	}
	equal(t, "errors", len(failures), 1)
	wantError(t, failures[0], client.ErrInvalid)
}

func TestBadInputGetsAClearError(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	for name, want := range map[string]client.Error{
		"caf\xe9":                   {Code: "invalid_tag_name", Detail: "UTF-8"},
		strings.Repeat("x", 33<<20): {Code: "too_large", Detail: "32 MiB"},
	} {
		_, err := c.Attach(ctx, "a", []string{name})
		wantError(t, err, client.ErrInvalid)
		if got, ok := errors.AsType[*client.Error](err); !ok || got.Code != want.Code || !strings.Contains(got.Detail, want.Detail) {
			t.Errorf("got %#v, want code %s mentioning %q", err, want.Code, want.Detail)
		}
	}
	for _, addrs := range [][]string{nil, {"localhost"}, {"http://localhost:1"}, {"localhost:"}} {
		if _, err := client.New(addrs); err == nil {
			t.Errorf("New(%q) succeeded", addrs)
		}
	}
}

func TestImportAndExport(t *testing.T) {
	c, ctx := newClient(t), t.Context()
	const items = 3000 // several chunks
	var file bytes.Buffer
	for i := range items {
		fmt.Fprintf(&file, `{"content_id": "%d", "snippet": "%0200d", "tags": ["x", "y"]}`+"\n", i, i)
	}
	file.WriteString("not JSON")
	summary := must(c.Import(ctx, &file))
	if summary.Items != items || summary.Taggings != 2*items || summary.Failed != 1 || summary.BadLines[0].Line != items+1 {
		t.Fatalf("summary = %+v", summary)
	}

	var original, copied strings.Builder
	other := c.With(client.WithNamespace("copy"))
	equal(t, "export error", c.Export(ctx, &original), nil)
	equal(t, "count", must(c.Count(ctx, client.Query{Text: "x"})), items)
	equal(t, "count in another namespace", must(other.Count(ctx, client.Query{})), 0)
	must(other.Import(ctx, strings.NewReader(original.String())))
	equal(t, "count of the copy", must(other.Count(ctx, client.Query{Text: "x"})), items)
	equal(t, "export error", other.Export(ctx, &copied), nil)
	if strings.Count(original.String(), "\n") != items || copied.String() != original.String() {
		t.Errorf("the export has %d bytes, and that of its copy %d", original.Len(), copied.Len())
	}

	equal(t, "items of an empty file", must(c.Import(ctx, strings.NewReader(""))).Items, 0)
	_, err := c.Import(ctx, io.MultiReader(strings.NewReader(`{"content_id"`), iotest.ErrReader(io.ErrClosedPipe)))
	wantError(t, err, io.ErrClosedPipe, client.ErrOutcomeUnknown)

	invalid := c.With(client.WithNamespace(strings.Repeat("n", 1000)))
	_, err = invalid.Import(ctx, strings.NewReader(original.String()))
	wantError(t, err, client.ErrInvalid)
	wantError(t, invalid.Export(ctx, io.Discard), client.ErrInvalid)
}
