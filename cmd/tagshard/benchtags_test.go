package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/recall"
)

func TestBenchTags(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	small := []string{"bench", "tags", "--items", "2000", "--tags", "300", "--many-tags", "500", "--samples", "5", "--json"}
	var measured bench.TagReport
	if err := json.Unmarshal([]byte(succeeds(t, small...)), &measured); err != nil {
		t.Fatal(err)
	}
	rows := map[string]bench.TagResult{}
	for _, result := range measured.Results {
		rows[result.Operation] = result
	}
	for _, name := range []string{"popular-all", "related", "related-in-10", "exclude-count", "merge", "merge-big"} {
		if rows[name].Checked == 0 {
			t.Errorf("no answer to %s was checked", name)
		}
	}
	if rows["autocomplete-many"].Latency == nil || rows["delete-big"].Sweep == nil {
		t.Errorf("got %+v, want samples of autocomplete-many, and the sweep of delete-big", rows)
	}
	fails(t, "not empty.*--seed", small...)
	fails(t, `unknown operation "page1"`, append(small, "--ops", "page1")...)
	fails(t, "2001 items under a big tag", append(small, "--big-items", "2001")...)
}

func TestBenchRecall(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, `{"content_id":"%d","snippet":"about %[2]s","tags":["%[2]s","fruit"]}`+"\n", i, []string{"apples", "pears"}[i%2])
	}
	file := filepath.Join(t.TempDir(), "items.jsonl")
	if err := os.WriteFile(file, []byte(lines.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	var measured recall.Result
	if err := json.Unmarshal([]byte(succeeds(t, "bench", "recall", file, "--json")), &measured); err != nil {
		t.Fatal(err)
	}
	if measured.A.Recall != 1 || measured.B.Recall != 1 {
		t.Errorf("got %+v, want every tag found", measured)
	}
}
