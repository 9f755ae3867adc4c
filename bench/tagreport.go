package bench

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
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
	var text strings.Builder
	fmt.Fprintf(&text, "%d items, %d tags, big tags on %d items, seed %d; one caller via %s; times in ms\n\n",
		r.Items, r.Tags, r.BigItems, r.Seed, ViaSDK)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = io.WriteString(table, "operation\tfirst\tsamples\tp50\tp99\tmax\tchecked\tsweep\t\n") // a Builder never fails
	for _, result := range r.Results {
		_, _ = io.WriteString(table, result.row())
	}
	_ = table.Flush()
	text.WriteString("\n")
	for _, load := range r.Loads {
		fmt.Fprintf(&text, "%s: %d taggings in %.2f s.\n", load.Operation, load.Count, load.Seconds)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r TagResult) row() string {
	latency, sweep := "-\t-\t-\t-", "-"
	if p := r.Latency; p != nil {
		latency = fmt.Sprintf("%d\t%.2f\t%.2f\t%.2f", p.Samples, p.P50, p.P99, p.Max)
	}
	if r.Sweep != nil {
		sweep = fmt.Sprintf("%.1f s", *r.Sweep)
	}
	return fmt.Sprintf("%s\t%.2f\t%s\t%d\t%s\t\n", r.Operation, r.First, latency, r.Checked, sweep)
}
