package bench

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
)

// heldShare of a fixed rate's operations must start in time for it to count as held.
const heldShare = 0.99

// Report is the outcome of a run.
type Report struct {
	workload.Spec
	Via string `json:"via"`
	// Secure says that requests went over TLS.
	Secure  bool `json:"tls"`
	Callers int  `json:"callers"`
	// Rate is zero for a closed loop.
	Rate    int      `json:"rate"`
	Results []Result `json:"results"`
	// Disk is nil, and Restarts empty, unless they were measured.
	Disk     *Disk     `json:"disk,omitempty"`
	Restarts []Restart `json:"restarts,omitempty"`
}

// Result is the measurement of one operation.
type Result struct {
	Operation string `json:"operation"`
	// Count is of operations or, for the load, taggings.
	Count     int64   `json:"count"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"per_second"`
	// Latency is nil for the load.
	Latency *Percentiles `json:"latency_ms,omitempty"`
	// IndexLag is nil unless the operation attaches tags.
	IndexLag *Percentiles `json:"index_lag_ms,omitempty"`
	// Checked is how many answers were compared with the oracle.
	Checked int `json:"checked"`
	// Elections is how far the Raft terms of all groups rose, warm-up and checks
	// included. It is nil if the key may not read the cluster's status.
	Elections *uint64 `json:"elections,omitempty"`
	// RateMissed says that callers fell behind a fixed rate.
	RateMissed bool `json:"rate_missed"`
	// Memory is the server's at the end, and nil if it cannot be read.
	Memory *Memory `json:"memory_bytes,omitempty"`

	// observed and span are for plots. The load has neither.
	observed *tally
	span     time.Duration
}

// Percentiles summarizes durations, in milliseconds.
type Percentiles struct {
	Samples int64   `json:"samples"`
	Mean    float64 `json:"mean"`
	P50     float64 `json:"p50"`
	P90     float64 `json:"p90"`
	P99     float64 `json:"p99"`
	P999    float64 `json:"p99_9"`
	Max     float64 `json:"max"`
}

func throughput(operation string, count int64, elapsed time.Duration) Result {
	return Result{Operation: operation, Count: count, Seconds: elapsed.Seconds(), PerSecond: float64(count) / elapsed.Seconds()}
}

// newResult ends the timed span that d began.
func newResult(operation string, d *drive, observed tally) Result {
	// A slow fixed rate has its last answer before the span is over.
	elapsed := max(time.Since(d.start), d.Duration)
	result := throughput(operation, observed.latency.TotalCount(), elapsed)
	result.Latency = observed.latency.percentiles()
	result.Checked = len(observed.samples)
	result.RateMissed = float64(result.Count) < heldShare*float64(d.scheduled())
	result.observed, result.span = &tally{latency: observed.latency, timeline: observed.timeline}, d.Duration
	return result
}

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(w io.Writer) error { return WriteTable(w, r.heading(), r.rows(), r.notes()) }

// WriteTable writes rows in aligned columns, between a heading and notes.
func WriteTable(w io.Writer, heading string, rows [][]string, notes []string) error {
	var text strings.Builder
	text.WriteString(heading + "\n\n")
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		_, _ = io.WriteString(table, strings.Join(row, "\t")+"\t\n") // a Builder never fails
	}
	_ = table.Flush()
	if len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Report) heading() string {
	items, via, pace := "items", r.Via, "closed loop"
	if r.Realistic {
		items = "realistic items"
	}
	if r.Secure {
		via += " over TLS"
	}
	if r.Rate > 0 {
		pace = fmt.Sprintf("%d a second", r.Rate)
	}
	return fmt.Sprintf("%d %s, %d tags, seed %d; %d callers via %s, %s; times in ms", r.Items, items, r.Tags, r.Seed, r.Callers, via, pace)
}

func (r Report) rows() [][]string {
	rows := [][]string{{"operation", "per second", "p50", "p90", "p99", "p99.9", "max", "lag p50", "lag p99", "checked", "elections", "MiB", "peak"}}
	for _, result := range r.Results {
		rows = append(rows, strings.Fields(result.row()))
	}
	return rows
}

func (r Report) notes() (notes []string) {
	for _, result := range r.Results {
		if result.Operation == loadName {
			notes = append(notes, fmt.Sprintf("load counts taggings: %d in %.2f s.", result.Count, result.Seconds))
		}
		if result.RateMissed {
			notes = append(notes, result.Operation+" did not hold the rate: its latencies would grow with a longer run.")
		}
	}
	if d := r.Disk; d != nil {
		notes = append(notes, fmt.Sprintf("disk: %.1f bytes a tagging; %d MiB, and %d MiB of Raft log.", d.PerTagging, d.Bytes>>20, d.LogBytes>>20))
	}
	for _, restart := range r.Restarts {
		name := restartName
		if restart.Killed {
			name = crashName
		}
		notes = append(notes, fmt.Sprintf("%s: stopped in %.2f s, and served %.2f s after starting.", name, restart.StopSeconds, restart.ServeSeconds))
	}
	return notes
}

// row separates its cells with spaces.
func (r Result) row() string {
	latency, lag, elections, memory := "- - - - -", "- -", "-", "- -"
	if p := r.Latency; p != nil {
		latency = fmt.Sprintf("%.2f %.2f %.2f %.2f %.2f", p.P50, p.P90, p.P99, p.P999, p.Max)
	}
	if p := r.IndexLag; p != nil {
		lag = fmt.Sprintf("%.1f %.1f", p.P50, p.P99)
	}
	if r.Elections != nil {
		elections = fmt.Sprint(*r.Elections)
	}
	if m := r.Memory; m != nil {
		memory = fmt.Sprint(m.Now>>20, m.Peak>>20)
	}
	return fmt.Sprintf("%s %.0f %s %s %d %s %s", r.Operation, r.PerSecond, latency, lag, r.Checked, elections, memory)
}
