package main

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench"
)

func TestBenchViral(t *testing.T) {
	t.Parallel()
	small := []string{"bench", "viral", "--items", "8000", "--tags", "300", "--writes", "1000", "--searches", "100", "--nodes", "1", "--groups", "2", "--json"}
	fails(t, "more old items than the 8000", append(small, "--writes", "40000")...)
	if _, err := exec.LookPath("ss"); err != nil {
		t.Skip(err)
	}
	var measured bench.ViralReport
	if err := json.Unmarshal([]byte(succeeds(t, small...)), &measured); err != nil {
		t.Fatal(err)
	}
	for _, group := range slices.Concat(measured.Unsplit.Groups, measured.Split.Groups) {
		if group.ApplySeconds <= 0 || group.AppliedBytes <= 0 {
			t.Errorf("no work was measured: %+v", group)
		}
	}
	// Two whole tags of 4,000 items are some 16 kB.
	if unsplit, split := measured.Unsplit.Searches[3], measured.Split.Searches[3]; split.Count <= 0 || unsplit.Count < 4*split.Count {
		t.Errorf("a count took %+v unsplit and %+v split", unsplit, split)
	}
	var table strings.Builder
	if err := measured.WriteTable(&table); err != nil || !strings.Contains(table.String(), "busiest / mean") {
		t.Errorf("got %v and:\n%s", err, &table)
	}
}

func TestBenchRebalance(t *testing.T) {
	var measured bench.RebalanceReport
	// It mostly rests between moves, so it starts at once, beside the tests that are not parallel.
	output := startApart(t, nil, "bench", "rebalance", "--items", "3000", "--tags", "300", "--rate", "90", "--duration", "100ms", "--json")
	t.Parallel()
	if err := json.Unmarshal([]byte(output()), &measured); err != nil {
		t.Fatal(err)
	}
	for i, want := range [][2]int{{3, 3}, {5, 3}, {3, 3}, {3, 8}, {3, 2}} {
		phase := measured.Phases[i]
		if len(phase.Replicas) != want[0] || slices.Min(phase.Replicas) == 0 || len(phase.Slots) != want[1] || (phase.SlotMoves > 0) != (want[1] != 3) {
			t.Errorf("got %+v, want %d nodes and %d groups", phase, want[0], want[1])
		}
	}
	if audit := measured.Audit; audit.Writes == 0 || audit.Checked == 0 || !audit.Verified {
		t.Errorf("got %+v", audit)
	}
}
