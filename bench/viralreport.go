package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// ViralReport sets two runs of one configuration side by side.
type ViralReport struct {
	ViralConfig
	Unsplit ViralResult `json:"unsplit"`
	Split   ViralResult `json:"split"`
}

// ViralResult is one run.
type ViralResult struct {
	WritesPerSecond float64       `json:"writes_per_second"`
	Groups          []GroupWork   `json:"groups"`
	Searches        []SearchBytes `json:"search_bytes"`
}

// GroupWork is what a shard group did during the writes, added up over its replicas.
type GroupWork struct {
	Group         int     `json:"group"`
	ApplySeconds  float64 `json:"apply_seconds"`
	SearchSeconds float64 `json:"search_seconds"`
	AppliedBytes  float64 `json:"applied_bytes"`
}

// SearchBytes is what passes between a router and the nodes for one search for two tags, each on TagItems.
type SearchBytes struct {
	TagItems int   `json:"tag_items"`
	Page     int64 `json:"page"`
	Count    int64 `json:"count"`
}

// columns returns the work of each group: all its time, the part of that on searches, and bytes.
func (r ViralResult) columns() (columns [3][]float64) {
	for _, g := range r.Groups {
		for i, value := range [...]float64{g.ApplySeconds + g.SearchSeconds, g.SearchSeconds, g.AppliedBytes / (1 << 20)} {
			columns[i] = append(columns[i], value)
		}
	}
	return columns
}

// WriteTable writes the report for a person to read.
func (r ViralReport) WriteTable(w io.Writer) error {
	heading := fmt.Sprintf("%d items, seed %d; %d writes, half of one tag, %d%% of those to new items; each group's share of work",
		r.Items, r.Seed, r.Writes, r.NewPercent)
	rows := [][]string{{"group", "unsplit: time", "searching", "log bytes", "split: time", "searching", "log bytes"}}
	for _, g := range r.Split.Groups {
		rows = append(rows, []string{fmt.Sprint(g.Group)})
	}
	totals, busiest := []string{"total"}, []string{"busiest / mean"}
	for _, result := range []ViralResult{r.Unsplit, r.Split} {
		for i, column := range result.columns() {
			var total float64
			for _, value := range column {
				total += value
			}
			for group, value := range column {
				rows[1+group] = append(rows[1+group], fmt.Sprintf("%.1f%%", 100*value/total))
			}
			totals = append(totals, fmt.Sprintf("%.1f %s", total, [...]string{"s", "s", "MiB"}[i]))
			busiest = append(busiest, fmt.Sprintf("%.2f", slices.Max(column)*float64(len(column))/total))
		}
	}
	rates := fmt.Sprintf("Writes a second: %.0f unsplit, %.0f split.", r.Unsplit.WritesPerSecond, r.Split.WritesPerSecond)
	if err := WriteTable(w, heading, append(rows, totals, busiest), []string{rates}); err != nil {
		return err
	}
	rows = [][]string{{"items of each tag", "unsplit: page", "count", "split: page", "count"}}
	for i, split := range r.Split.Searches {
		unsplit := r.Unsplit.Searches[i]
		rows = append(rows, strings.Fields(fmt.Sprint(split.TagItems, unsplit.Page, unsplit.Count, split.Page, split.Count)))
	}
	return WriteTable(w, "\nbytes between the router and the nodes for one search for bug AND backend", rows, nil)
}
