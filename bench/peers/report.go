package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

const absent = "-"

// report is every system's figures, in the order run.
type report struct {
	spec     workload.Spec
	outcomes []outcome
	failed   []string
}

// comparison is a row in operations a second. A side that did not run is zero.
type comparison struct {
	Op       string  `json:"op"`
	Tagshard float64 `json:"tagshard"`
	BestPeer float64 `json:"best_peer"`
	// Peer names the best peer.
	Peer string `json:"peer"`
}

func (r report) compare(name string) comparison {
	c := comparison{Op: name}
	for _, o := range r.outcomes {
		if rate := o.results[name].PerSecond; o.ours {
			c.Tagshard = max(c.Tagshard, rate) // only one of ours has each row
		} else if rate > c.BestPeer {
			c.BestPeer, c.Peer = rate, o.name
		}
	}
	return c
}

func (c comparison) measured() bool { return c.Tagshard > 0 || c.BestPeer > 0 }

// comparisons leaves out the rows that are not a contest of rates.
func (r report) comparisons() []comparison {
	all := []comparison{}
	for _, row := range allRows() {
		if c := r.compare(row.name); row.floor > 0 && c.measured() {
			all = append(all, c)
		}
	}
	return all
}

func (r report) write(w io.Writer) error {
	table := [][]string{append(r.line("operation", func(o outcome) string { return o.name }), "best peer", "ratio", "floor", "")}
	for _, row := range allRows() {
		if c := r.compare(row.name); c.measured() && row.name != aloneRow {
			rates := r.line(row.name, func(o outcome) string { return whole(o.results[row.name].PerSecond) })
			table = append(table, append(rates, c.verdict(row.floor)...))
		}
	}
	table = append(table,
		r.line(aloneRow+", p50 ms", func(o outcome) string {
			if latency := o.results[aloneRow].Latency; latency != nil {
				return fmt.Sprintf("%.3f", latency.P50)
			}
			return absent
		}),
		r.line("memory, MiB", func(o outcome) string { return whole(float64(o.memoryBytes >> 20)) }),
		r.line("disk bytes a tagging", func(o outcome) string { return whole(o.diskPerTagging) }))

	notes := []string{"load counts taggings. Memory and disk are one node's, before any attach; disk leaves out logs."}
	for _, o := range r.outcomes {
		if o.maxItems != 0 && o.maxItems < r.spec.Items {
			notes = append(notes, fmt.Sprintf("%s held only the first %d items.", o.name, o.maxItems))
		}
	}
	if len(r.failed) > 0 {
		notes = append(notes, "Incomplete, so the best peer may be missing: "+strings.Join(r.failed, ", ")+" failed.")
	}
	heading := fmt.Sprintf("%d items, %d tags, seed %d; %d callers; operations a second", r.spec.Items, r.spec.Tags, r.spec.Seed, callers)
	return bench.WriteTable(w, heading, table, notes)
}

// line has a label, and a cell for each system.
func (r report) line(label string, cell func(outcome) string) []string {
	cells := []string{label}
	for _, o := range r.outcomes {
		cells = append(cells, cell(o))
	}
	return cells
}

func (c comparison) verdict(floor float64) []string {
	if c.Tagshard == 0 || c.BestPeer == 0 {
		return []string{absent, absent, absent, ""}
	}
	ratio := c.Tagshard / c.BestPeer
	cells := []string{c.Peer, fmt.Sprintf("%.2f", ratio)}
	switch {
	case floor == 0:
		return append(cells, absent, "")
	case ratio < floor:
		return append(cells, fmt.Sprint(floor), "below")
	}
	return append(cells, fmt.Sprint(floor), "met")
}

func whole(value float64) string {
	if value == 0 {
		return absent
	}
	return humanize.Comma(int64(value + 0.5))
}
