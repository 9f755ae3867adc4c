package router_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

// meanwhile is an output that does something when it is written to.
type meanwhile func()

func (m meanwhile) Write(p []byte) (int, error) {
	m()
	return len(p), nil
}

func TestExportByQueryFailsIfItsTagIsMergedMeanwhile(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	into := attach(t, r, "other", "new").Item.Tags()[0].Id
	var lines strings.Builder
	for _, id := range numbered("item", 300) {
		lines.WriteString(`{"content_id":"` + id + `","tags":["old"],"snippet":"` + strings.Repeat("x", 1000) + "\"}\n")
	}
	must(r.Import(t.Context(), anyone, strings.NewReader(lines.String())))
	from := attach(t, r, "item0", "old").Item.Tags()[0].Id

	old := &api.Search{Q: "old"}
	unrelated := sync.OnceFunc(func() { attach(t, r, "other", "unrelated") })
	if err := r.ExportMatches(t.Context(), anyone, old, router.FormatCSV, meanwhile(unrelated)); err != nil {
		t.Errorf("with an unrelated new tag: %v", err)
	}
	merge := sync.OnceFunc(func() { must(r.MergeTag(t.Context(), anyone, &api.MergeTag{Id: from, Into: into})) })
	wantCode(t, "with a merge", r.ExportMatches(t.Context(), anyone, old, router.FormatCSV, meanwhile(merge)), problem.Unavailable)
}
