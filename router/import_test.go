package router_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestImportAddsAndExportRoundTrips(t *testing.T) {
	t.Parallel()
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 1}, 3)
	input := `{"content_id":"z","service":"wiki","scope":"p","snippet":"<b>","tags":["Bug",{"name":"ui","user":"u1","at":"2024-05-01T09:30:00.25Z"}]}
{"content_id":"","tags":["lost"]}
not json
{"content_id":"m","tags":[]}
{"content_id":"a","tags":["BUG"]}
{"content_id":"z","tags":["Portland, Oregon"]}
`
	want := `{"content_id":"z","service":"wiki","scope":"p","snippet":"<b>","tags":["Bug",{"name":"ui","user":"u1","at":"2024-05-01T09:30:00.25Z"},"Portland, Oregon"]}
{"content_id":"m","tags":[]}
{"content_id":"a","tags":["Bug"]}
`
	for range 2 {
		summary := must(r.Import(t.Context(), anyone, strings.NewReader(input)))
		if summary.Items != 4 || summary.Failed != 2 || summary.BadLines[0].Line != 2 || summary.BadLines[1].Line != 3 {
			t.Errorf("got summary %v", summary)
		}
		if got := export(t, r); got != want {
			t.Errorf("exported\n%swant\n%s", got, want)
		}
	}
	second := routertest.New(t)
	must(second.Import(t.Context(), anyone, strings.NewReader(want)))
	if got := export(t, second); got != want {
		t.Errorf("importing an export gave\n%s", got)
	}
}

// Blocks of an import overlap in time. Each of these rows is far enough from its twin to be in the next block.
func TestALongImportKeepsItsOrderAndFirstSpellings(t *testing.T) {
	t.Parallel()
	const rows, gap = 26000, 8300
	r := routertest.New(t)
	var input, want strings.Builder
	for i := range rows {
		if i%500 == 0 && i >= gap {
			fmt.Fprintf(&input, `{"content_id":"%d","tags":["TAG%d"]}`+"\n", i-gap, (i-gap)/100)
		}
		_, _ = fmt.Fprintf(io.MultiWriter(&input, &want), `{"content_id":"%d","tags":["tag%d"]}`+"\n", i, i/100)
	}
	summary := must(r.Import(t.Context(), anyone, strings.NewReader(input.String())))
	found := must(r.Search(t.Context(), anyone, &api.Search{Count: true, Freshness: &api.Freshness{Token: summary.Token}}))
	if found.Count != rows || export(t, r) != want.String() {
		t.Errorf("the token shows %d of %d items, or the export differs from the input", found.Count, rows)
	}
}

func TestARowThatEarlierOnesLeftNoRoomForCreatesNoTag(t *testing.T) {
	t.Parallel()
	for name, between := range map[string]int{"in one block": 0, "in the next block": 8300} {
		t.Run(name, func(t *testing.T) {
			r := routertest.New(t)
			attach(t, r, "full", numbered("old", limits.TagsPerItem-2)...)
			row := func(id, tag string) string { return fmt.Sprintf(`{"content_id":%q,"tags":[%q]}`+"\n", id, tag) }
			input := row("full", "new-a") + row("full", "new-b") + strings.Repeat(row("other", "old0"), between) +
				row("full", "new-refused") + row("full", "NEW-C") + row("last", "new-c") + row("full", "NEW-A")
			summary := must(r.Import(t.Context(), anyone, strings.NewReader(input)))
			if summary.Items != int64(between+4) || summary.Failed != 2 || summary.BadLines[0].Line != int64(between+3) {
				t.Errorf("got summary %v", summary)
			}
			var tags []string
			for _, tag := range must(r.ListTags(t.Context(), anyone, &api.ListTags{Prefix: "new", Freshness: &api.Freshness{Token: summary.Token}})).Tags {
				tags = append(tags, fmt.Sprint(tag.Name, " ", tag.Count))
			}
			if got := strings.Join(tags, ", "); got != "new-a 1, new-b 1, new-c 1" {
				t.Errorf("the new tags are %s", got)
			}
		})
	}
}
