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
	Via     string `json:"via"`
	Callers int    `json:"callers"`
	// Rate is zero for a closed loop.
	Rate    int      `json:"rate"`
	Results []Result `json:"results"`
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
}

// Percentiles summarizes durations, in milliseconds.
type Percentiles struct {
	Samples int64   `json:"samples"`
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
	elapsed := max(time.Since(d.start), d.duration)
	result := throughput(operation, observed.latency.TotalCount(), elapsed)
	result.Latency = observed.latency.percentiles()
	result.Checked = len(observed.samples)
	result.RateMissed = float64(result.Count) < heldShare*float64(d.scheduled())
	return result
}

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	pace := "closed loop"
	if r.Rate > 0 {
		pace = fmt.Sprintf("%d a second", r.Rate)
	}
	fmt.Fprintf(&text, "%d items, %d tags, seed %d; %d callers via %s, %s; times in ms\n\n",
		r.Items, r.Tags, r.Seed, r.Callers, r.Via, pace)

	rows := []string{"operation\tper second\tp50\tp90\tp99\tp99.9\tmax\tlag p50\tlag p99\tchecked\telections\t\n"}
	var notes []string
	for _, result := range r.Results {
		rows = append(rows, result.row())
		if result.Operation == loadName {
			notes = append(notes, fmt.Sprintf("load counts taggings: %d in %.2f s.\n", result.Count, result.Seconds))
		}
		if result.RateMissed {
			notes = append(notes, result.Operation+" did not hold the rate: its latencies would grow with a longer run.\n")
		}
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = io.WriteString(table, strings.Join(rows, "")) // a Builder never fails
	_ = table.Flush()
	if len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, ""))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Result) row() string {
	latency, lag, elections := "-\t-\t-\t-\t-", "-\t-", "-"
	if p := r.Latency; p != nil {
		latency = fmt.Sprintf("%.2f\t%.2f\t%.2f\t%.2f\t%.2f", p.P50, p.P90, p.P99, p.P999, p.Max)
	}
	if p := r.IndexLag; p != nil {
		lag = fmt.Sprintf("%.1f\t%.1f", p.P50, p.P99)
	}
	if r.Elections != nil {
		elections = fmt.Sprint(*r.Elections)
	}
	return fmt.Sprintf("%s\t%.0f\t%s\t%s\t%d\t%s\t\n", r.Operation, r.PerSecond, latency, lag, r.Checked, elections)
}
