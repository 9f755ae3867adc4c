package router_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/routertest"
)

// One node takes every input, through its log and state machines. A second import of a file must go as the first did.
func FuzzImport(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/format1.jsonl"))))
	f.Add(`{"content_id":"a","tags":["x","X",{"name":"y","at":"0001-01-01T00:00:00Z"}]}` + "\n{\n" + `{"content_id":"a","scope":"","tags":[""]}`)
	r := routertest.New(f)
	f.Fuzz(func(t *testing.T, file string) {
		first, err := r.Import(t.Context(), anyone, strings.NewReader(file))
		if err != nil {
			if !problem.Is(err, problem.InvalidRequest) {
				t.Fatal(err)
			}
			return
		}
		if second := must(r.Import(t.Context(), anyone, strings.NewReader(file))); second.Items != first.Items || second.Failed != first.Failed {
			t.Errorf("the first import gave %v, and the second %v", first, second)
		}
	})
}
