package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench"
)

func smallBench(args ...string) []string {
	return append([]string{"bench", "--items", "2000", "--tags", "300", "--duration", "50ms", "--warmup", "0"}, args...)
}

func TestBenchRemovesItsTemporaryServer(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TAGSHARD_ADDR", "")
	t.Setenv(asCommand, "1")

	var measured bench.Report
	if err := json.Unmarshal([]byte(succeeds(t, smallBench("--ops", "attach", "--json")...)), &measured); err != nil {
		t.Fatal(err)
	}
	if len(measured.Results) != 2 || measured.Results[1].IndexLag == nil {
		t.Errorf("got %+v, want the load, and attach with its index lag", measured)
	}

	t.Setenv("TAGSHARD_GROUPS", "-1")
	fails(t, "start a temporary server", smallBench()...)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v behind: %v", left, err)
	}
}

func TestBenchOnARunningServer(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, smallBench("--ops", "load")...)
	fails(t, "bench-2000-300-42 is not empty.*--reuse", smallBench()...)
	fails(t, `unknown operation "page2"`, smallBench("--ops", "page2")...)
	if table := succeeds(t, smallBench("--ops", "page1", "--reuse")...); !strings.Contains(table, "page1") || strings.Contains(table, "load") {
		t.Errorf("want page1 and no load in:\n%s", table)
	}
}

func TestBenchOnATemporaryCluster(t *testing.T) {
	t.Setenv("TAGSHARD_ADDR", "")
	t.Setenv(asCommand, "1")
	var measured bench.Report
	if err := json.Unmarshal([]byte(succeeds(t, smallBench("--nodes", "3", "--routers", "1", "--ops", "mixed", "--json")...)), &measured); err != nil {
		t.Fatal(err)
	}
	if len(measured.Results) != 2 || measured.Results[1].Elections == nil {
		t.Errorf("got %+v, want the load, and mixed with its elections", measured)
	}
	fails(t, "--routers needs --nodes", smallBench("--routers", "1")...)
	fails(t, "either --addr or --nodes", smallBench("--nodes", "3", "--addr", "127.0.0.1:1")...)
}

func TestBenchFaults(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv(asCommand, "1")
	fails(t, `unknown fault "flood"`, "bench", "faults", "--faults", "flood")
	table := succeeds(t, "bench", "faults", "--seed", "7", "--faults", "kill-leader", "--hold", "0", "--deadline", "20s")
	if !strings.Contains(table, "seed 7") || !strings.Contains(table, "kill-leader") {
		t.Errorf("want the seed and the fault in:\n%s", table)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v behind: %v", left, err)
	}
}
