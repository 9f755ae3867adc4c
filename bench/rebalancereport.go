package bench

import (
	"fmt"
	"io"
	"strings"
)

// RebalanceReport is the outcome of RunRebalance. Its Rate is the one that was used.
type RebalanceReport struct {
	RebalanceConfig
	// FullLoad is zero if the rate was given.
	FullLoad int              `json:"full_load,omitempty"`
	Phases   []RebalancePhase `json:"phases"`
	// Audit is nil if the run did not get that far.
	Audit *RebalanceAudit `json:"audit,omitempty"`
}

// RebalancePhase is one change to the cluster.
type RebalancePhase struct {
	Name       string       `json:"name"`
	Seconds    float64      `json:"seconds"`
	PerSecond  float64      `json:"per_second"`
	RateMissed bool         `json:"rate_missed"`
	Writes     *Percentiles `json:"writes_ms"`
	Searches   *Percentiles `json:"searches_ms"`
	// LongestWriteMs runs from sending to the answer, so no caller met a longer pause.
	LongestWriteMs float64 `json:"longest_write_ms"`
	// SlotMoves and LongestPauseMs, from a freeze until the new owner serves, are from the nodes' logs.
	SlotMoves      int     `json:"slot_moves"`
	LongestPauseMs float64 `json:"longest_pause_ms"`
	// Slots are those of each group afterwards, and Replicas those of each node.
	Slots    []int `json:"slots"`
	Replicas []int `json:"replicas"`
}

// RebalanceAudit covers the whole run.
type RebalanceAudit struct {
	Errors     int `json:"errors"`
	Writes     int `json:"writes"`
	LostWrites int `json:"lost_writes"`
	// Checked is how many pages and counts were examined for WrongAnswers.
	Checked      int  `json:"checked"`
	WrongAnswers int  `json:"wrong_answers"`
	Verified     bool `json:"verified"`
}

// WriteTable writes the report for a person to read.
func (r RebalanceReport) WriteTable(w io.Writer) error {
	pace := fmt.Sprintf("%d operations a second", r.Rate)
	if r.FullLoad > 0 {
		pace += fmt.Sprintf(", half of the full load of %d", r.FullLoad)
	}
	heading := fmt.Sprintf("%d items, %d tags, seed %d; %s; times in ms", r.Items, r.Tags, r.Seed, pace)
	rows := [][]string{{"phase", "seconds", "per second", "write p50", "p99", "search p50", "p99", "longest write", "slot moves", "longest pause"}}
	var notes []string
	for _, p := range r.Phases {
		rows = append(rows, append([]string{p.Name}, strings.Fields(fmt.Sprintf("%.1f %.0f %.1f %.1f %.1f %.1f %.1f %d %.1f",
			p.Seconds, p.PerSecond, p.Writes.P50, p.Writes.P99, p.Searches.P50, p.Searches.P99, p.LongestWriteMs, p.SlotMoves, p.LongestPauseMs))...))
		note := fmt.Sprintf("%s: slots by group %v, replicas by node %v.", p.Name, p.Slots, p.Replicas)
		if p.RateMissed {
			note += " The rate was not held."
		}
		notes = append(notes, note)
	}
	if a := r.Audit; a != nil {
		verdict := "failed"
		if a.Verified {
			verdict = "passed"
		}
		notes = append(notes, "", fmt.Sprintf("%d errors; %d of %d writes lost; %d of %d checked pages and counts wrong; verify %s.",
			a.Errors, a.LostWrites, a.Writes, a.WrongAnswers, a.Checked, verdict))
	}
	return WriteTable(w, heading, rows, notes)
}
