package main

import (
	"encoding/json"
	"runtime"
	"testing"

	"github.com/tagshard/tagshard/bench"
)

// So short a run is all warm-up, so its verdicts and its exit status may go either way.
func TestBenchSoak(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the process's metrics differ by system")
	}
	fails(t, "at least 1s", "bench", "soak", "--duration", "10ms")
	got := shell(t, "", "bench", "soak", "--items", "500", "--rate", "1000", "--duration", "1s", "--json")
	var measured bench.SoakReport
	if err := json.Unmarshal([]byte(got.stdout), &measured); err != nil {
		t.Fatal(err, got)
	}
	if measured.Failed > 0 || measured.Latency.Samples == 0 || !measured.Verified {
		t.Errorf("got %+v", got)
	}
	for _, trend := range measured.Processes[0].Trends[:4] {
		if trend.Peak == 0 {
			t.Errorf("nothing was sampled: %+v", trend)
		}
	}
}
