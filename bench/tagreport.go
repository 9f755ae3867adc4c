package bench

import (
	"fmt"
	"io"
	"strings"
)

// TagReport is the outcome of RunTags.
type TagReport struct {
	TagConfig
	// Loads count taggings.
	Loads   []Result    `json:"loads"`
	Results []TagResult `json:"results"`
}

// TagResult is the measurement of one kind of request.
type TagResult struct {
	Operation string `json:"operation"`
	// First is the first call, which meets cold caches.
	First float64 `json:"first_ms"`
	// Latency is of the later calls, and nil if there were none.
	Latency *Percentiles `json:"latency_ms,omitempty"`
	// Checked is how many answers were compared with the oracle.
	Checked int `json:"checked"`
	// Sweep is the time from the last call until no job ran. It is nil for reads.
	Sweep *float64 `json:"sweep_seconds,omitempty"`
}

// WriteTable writes the report for a person to read.
func (r TagReport) WriteTable(w io.Writer) error {
	heading := fmt.Sprintf("%d items, %d tags, big tags on %d items, seed %d; one caller via %s; times in ms", r.Items, r.Tags, r.BigItems, r.Seed, ViaSDK)
	rows := [][]string{{"operation", "first", "samples", "p50", "p99", "max", "checked", "sweep"}}
	for _, result := range r.Results {
		rows = append(rows, strings.Split(result.row(), "\t"))
	}
	var notes []string
	for _, load := range r.Loads {
		notes = append(notes, fmt.Sprintf("%s: %d taggings in %.2f s.", load.Operation, load.Count, load.Seconds))
	}
	return WriteTable(w, heading, rows, notes)
}

func (r TagResult) row() string {
	latency, sweep := "-\t-\t-\t-", "-"
	if p := r.Latency; p != nil {
		latency = fmt.Sprintf("%d\t%.2f\t%.2f\t%.2f", p.Samples, p.P50, p.P99, p.Max)
	}
	if r.Sweep != nil {
		sweep = fmt.Sprintf("%.1f s", *r.Sweep)
	}
	return fmt.Sprintf("%s\t%.2f\t%s\t%d\t%s", r.Operation, r.First, latency, r.Checked, sweep)
}
