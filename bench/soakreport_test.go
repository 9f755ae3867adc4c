package bench

import (
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
)

func TestSoakVerdict(t *testing.T) {
	sawtooth := func(i int64) int64 { return 100 + 4*(i%25) }
	for name, c := range map[string]struct {
		series func(i int64) int64
		level  bool
	}{
		"flat":                    {func(int64) int64 { return 100 }, true},
		"sawtooth":                {sawtooth, true},
		"warming up":              {func(i int64) int64 { return 5 * min(i, 120) }, true},
		"one spike":               {func(i int64) int64 { return 100 + 5000*(i/(soakSamples-1)) }, true},
		"small leak":              {func(i int64) int64 { return 50 + i/8 }, false},
		"leak beneath a sawtooth": {func(i int64) int64 { return sawtooth(i) + i/3 }, false},
		"late leak":               {func(i int64) int64 { return 100 + max(0, i-240) }, false},
	} {
		for i, set := range []func(int64) testbed.Usage{
			func(v int64) testbed.Usage { return testbed.Usage{ResidentBytes: v << 20} },
			func(v int64) testbed.Usage { return testbed.Usage{HeapBytes: v << 20} },
			func(v int64) testbed.Usage { return testbed.Usage{Goroutines: v} },
			func(v int64) testbed.Usage { return testbed.Usage{Descriptors: v} },
			func(v int64) testbed.Usage { return testbed.Usage{StateBytes: v << 20} },
			func(v int64) testbed.Usage { return testbed.Usage{LogBytes: v << 20} },
		} {
			process := SoakProcess{Name: "n1"}
			for at := range int64(soakSamples) {
				process.Samples = append(process.Samples, set(c.series(at)))
			}
			report := SoakReport{Latency: &Percentiles{}, Processes: []SoakProcess{process}}
			report.judge()
			if err := report.failure(); (err == nil) != c.level || err != nil && !strings.Contains(err.Error(), resources[i].name) {
				t.Errorf("%s in %s: got %v", name, resources[i].name, err)
			}
		}
	}
}

func TestSoakFailsOnFailedOrMissedSteps(t *testing.T) {
	for _, report := range []SoakReport{{Scheduled: 100, Latency: &Percentiles{Samples: 100}, Failed: 1}, {Scheduled: 100, Latency: &Percentiles{Samples: 50}}} {
		if report.failure() == nil {
			t.Errorf("%+v passed", report)
		}
	}
}
