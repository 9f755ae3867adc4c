package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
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
	t.Parallel()
	var measured bench.Report
	if err := json.Unmarshal([]byte(startApart(t, nil, smallBench("--nodes", "3", "--routers", "1", "--ops", "mixed", "--json")...)()), &measured); err != nil {
		t.Fatal(err)
	}
	if len(measured.Results) != 2 || measured.Results[1].Elections == nil {
		t.Errorf("got %+v, want the load, and mixed with its elections", measured)
	}
	fails(t, "--routers needs --nodes", smallBench("--routers", "1")...)
	fails(t, "either --addr or --nodes", smallBench("--nodes", "3", "--addr", "127.0.0.1:1")...)
}

func TestBenchOfARealisticSecureServer(t *testing.T) {
	t.Parallel()
	page := filepath.Join(t.TempDir(), "report.html")
	var measured bench.Report
	output := startApart(t, nil, smallBench("--realistic", "--secure", "--ops", "disk,page1,attach,crash", "--json", "--html", page)...)()
	if err := json.Unmarshal([]byte(output), &measured); err != nil {
		t.Fatal(err)
	}
	if !measured.Secure || measured.Disk == nil || measured.Disk.LogBytes == 0 || len(measured.Restarts) != 1 || measured.Restarts[0].Checked == 0 {
		t.Errorf("want TLS, a disk size and a checked restart in %s", output)
	}
	if memory := measured.Results[0].Memory; runtime.GOOS == "linux" && (memory == nil || memory.Now == 0) {
		t.Errorf("the server's memory is %v", memory)
	}
	html, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	// Two overviews, and three plots for each of page1 and attach.
	if plots := strings.Count(string(html), "<svg"); plots != 8 || regexp.MustCompile(`NaN|Inf|<script|src=|href=|url\(`).Match(html) {
		t.Errorf("want 8 finite plots and nothing loaded, but got %d in:\n%s", plots, html)
	}
	fails(t, "--html.*no such file", smallBench("--html", filepath.Join(page+".d", "report.html"))...)
	fails(t, "--secure is for a temporary server", smallBench("--secure", "--addr", "127.0.0.1:1")...)
	fails(t, "restart needs a temporary server", smallBench("--ops", "restart", "--addr", "127.0.0.1:1")...)
}

func TestBenchAPIReachesEveryOperation(t *testing.T) {
	t.Parallel()
	variables := []string{"TAGSHARD_ADDR=127.0.0.1:1"} // which must reach neither the benchmark nor its commands
	var measured bench.APIReport
	if err := json.Unmarshal([]byte(startApart(t, variables, "bench", "api", "--items", "300", "--tags", "50", "--samples", "1", "--json")()), &measured); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, result := range measured.Results {
		names = append(names, result.Operation)
		if result.Ways["http"].First == 0 || result.Operation == "search" && len(result.Ways) != 3 {
			t.Errorf("a way is missing from %+v", result)
		}
	}
	if !slices.Equal(names, bench.APIOperationNames()) {
		t.Errorf("measured %q, want %q", names, bench.APIOperationNames())
	}
}

func TestBenchFaults(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	fails(t, `unknown fault "flood"`, "bench", "faults", "--faults", "flood")
	table := startApart(t, []string{"TMPDIR=" + dir}, "bench", "faults", "--seed", "7", "--faults", "kill-leader", "--hold", "0", "--deadline", "20s")()
	if !strings.Contains(table, "seed 7") || !strings.Contains(table, "kill-leader") {
		t.Errorf("want the seed and the fault in:\n%s", table)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v behind: %v", left, err)
	}
}
