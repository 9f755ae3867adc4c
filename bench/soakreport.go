package bench

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/bench/testbed"
)

// SoakReport is what RunSoak saw.
type SoakReport struct {
	// Scheduled is how many steps the rate called for. Latency counts those that were taken.
	Scheduled    int64         `json:"scheduled"`
	Latency      *Percentiles  `json:"latency_ms"`
	Failed       int64         `json:"failed"`
	FirstFailure string        `json:"first_failure,omitempty"`
	Processes    []SoakProcess `json:"processes"`
	Verified     bool          `json:"verified"`
}

// SoakProcess is one process's part of a SoakReport.
type SoakProcess struct {
	Name string `json:"name"`
	// Checkpoints counts those that the samples show, of all its replicas.
	Checkpoints int             `json:"checkpoints"`
	Trends      []Trend         `json:"trends"`
	Samples     []testbed.Usage `json:"samples"`
}

// Trend says whether a resource levelled off.
type Trend struct {
	Resource string `json:"resource"`
	// Medians are those of each third of the run.
	Medians [3]int64 `json:"medians"`
	Peak    int64    `json:"peak"`
	Level   bool     `json:"level"`
}

// resource is something that a process can leak.
type resource struct {
	name string
	of   func(testbed.Usage) int64
	// noise is a rise too small to mean anything, however little there was.
	noise int64
}

var resources = []resource{
	{"resident MiB", func(u testbed.Usage) int64 { return u.ResidentBytes >> 20 }, 8},
	{"heap MiB", func(u testbed.Usage) int64 { return u.HeapBytes >> 20 }, 8},
	{"goroutines", func(u testbed.Usage) int64 { return u.Goroutines }, 10},
	{"descriptors", func(u testbed.Usage) int64 { return u.Descriptors }, 10},
	{"state MiB", func(u testbed.Usage) int64 { return u.StateBytes >> 20 }, 8},
	{"log MiB", func(u testbed.Usage) int64 { return u.LogBytes >> 20 }, 8},
}

// trend lets the first third warm up, and calls the resource level if the last third is within a tenth of the
// second. Medians see through the sawtooth of collections and checkpoints, which a fitted slope would not.
func (r resource) trend(samples []testbed.Usage) Trend {
	t := Trend{Resource: r.name}
	for i := range t.Medians {
		third := readings(samples[i*len(samples)/3:(i+1)*len(samples)/3], r.of)
		slices.Sort(third)
		t.Medians[i], t.Peak = third[len(third)/2], max(t.Peak, third[len(third)-1])
	}
	t.Level = t.Medians[2]-t.Medians[1] <= max(t.Medians[1]/10, r.noise)
	return t
}

func readings(samples []testbed.Usage, of func(testbed.Usage) int64) (values []int64) {
	for _, usage := range samples {
		values = append(values, of(usage))
	}
	return values
}

func describeUsage(usage testbed.Usage) string {
	var parts []string
	for _, r := range resources {
		parts = append(parts, fmt.Sprintf("%s %d", r.name, r.of(usage)))
	}
	return strings.Join(parts, ", ")
}

func (r *SoakReport) judge() {
	for i := range r.Processes {
		p := &r.Processes[i]
		if len(p.Samples) < len(Trend{}.Medians) {
			continue
		}
		for _, resource := range resources {
			p.Trends = append(p.Trends, resource.trend(p.Samples))
		}
		for before, usage := range p.Samples[1:] {
			for group, index := range usage.Checkpointed {
				if index != p.Samples[before].Checkpointed[group] {
					p.Checkpoints++
				}
			}
		}
	}
}

func (r SoakReport) failure() error {
	var failures []error
	if r.Failed > 0 {
		failures = append(failures, fmt.Errorf("%d steps failed, the first with: %s", r.Failed, r.FirstFailure))
	}
	if taken := r.Latency.Samples; taken < r.Scheduled*9/10 {
		failures = append(failures, fmt.Errorf("only %d of %d steps were taken: lower the rate", taken, r.Scheduled))
	}
	for _, p := range r.Processes {
		for _, t := range p.Trends {
			if !t.Level {
				failures = append(failures, fmt.Errorf("%s has not levelled off: %s went from %d to %d", p.Name, t.Resource, t.Medians[1], t.Medians[2]))
			}
		}
	}
	return errors.Join(failures...)
}

// WriteTable prints the report for people.
func (r SoakReport) WriteTable(w io.Writer) error {
	const row = "%-8s %-13s %12v %8v %8v %8v  %s\n"
	text := fmt.Sprintf(row, "process", "resource", "first third", "second", "last", "peak", "verdict")
	var checkpoints []string
	for _, p := range r.Processes {
		for _, t := range p.Trends {
			verdict := "grows"
			if t.Level {
				verdict = "level"
			}
			text += fmt.Sprintf(row, p.Name, t.Resource, t.Medians[0], t.Medians[1], t.Medians[2], t.Peak, verdict)
		}
		checkpoints = append(checkpoints, fmt.Sprintf("%d on %s", p.Checkpoints, p.Name))
	}
	text += fmt.Sprintf("\n%d of %d steps were taken, and %d failed; p50 %v ms, p99 %v ms. Checkpoints: %s.\n",
		r.Latency.Samples, r.Scheduled, r.Failed, r.Latency.P50, r.Latency.P99, strings.Join(checkpoints, ", "))
	if r.Verified {
		text += "Verify found no difference.\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
