package faults

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Report is the outcome of a run.
type Report struct {
	Seed uint64 `json:"seed"`
	// During names the changes that went on throughout each fault.
	During []string `json:"during,omitempty"`
	// OK says that the run reached its end, and every check passed.
	OK     bool    `json:"ok"`
	Rounds []Round `json:"rounds"`
	// Failure says what went wrong, and Evidence which directory has the logs and the history.
	Failure  string `json:"failure,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Round is what callers saw from before one fault until after it healed.
type Round struct {
	Fault   string   `json:"fault"`
	Targets []string `json:"targets"`
	// WriteStallMs is the longest that a caller of the router waited to write to every group.
	WriteStallMs int64 `json:"write_stall_ms"`
	// CreateStallMs is the same for a new item with a new tag, which also needs the catalog.
	CreateStallMs int64 `json:"create_stall_ms"`
	// Operations is the length of the history, and Creations the number of new items tried.
	Operations int      `json:"operations"`
	Creations  int      `json:"creations"`
	Errors     []Errors `json:"errors"`
	// Changes counts the turns of those changes.
	Changes int `json:"changes,omitempty"`
}

// Errors counts the calls that failed with one code through one process.
type Errors struct {
	Via   string `json:"via"`
	Code  string `json:"code"`
	Count int    `json:"count"`
	First string `json:"first"`
}

// summarize describes a load that has stopped.
func (l *load) summarize(fault string, targets []string, changes int) Round {
	round := Round{
		Fault: fault, Targets: targets, Changes: changes,
		WriteStallMs: l.writes.stall.Milliseconds(), CreateStallMs: l.creations.stall.Milliseconds(),
		Operations: len(l.history), Creations: len(l.ledger.creations), Errors: append([]Errors{}, l.errors...),
	}
	slices.SortFunc(round.Errors, func(a, b Errors) int { return cmp.Or(cmp.Compare(a.Via, b.Via), cmp.Compare(a.Code, b.Code)) })
	return round
}

// checkStalls fails if a stall passed limit, unless that is zero.
func (r Round) checkStalls(limit time.Duration) error {
	if longest := max(r.WriteStallMs, r.CreateStallMs); limit > 0 && longest > limit.Milliseconds() {
		return fmt.Errorf("writes stalled for %d ms; the limit is %v", longest, limit)
	}
	return nil
}

// routerErrors returns a failure for each kind of error that callers of the router saw.
func (r Round) routerErrors() error {
	var failures []error
	for _, e := range r.Errors {
		if routerCallers(e.Via) {
			failures = append(failures, fmt.Errorf("the fault should have been masked, but %d calls through %s were %s, the first with: %s",
				e.Count, e.Via, e.Code, e.First))
		}
	}
	return errors.Join(failures...)
}

const allPassed = "\nEvery check passed.\n"

func alignRows(text *strings.Builder, rows []string) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, strings.Join(rows, "")) // a Builder never fails
	_ = table.Flush()
}

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d; stalls in ms\n\n", r.Seed)
	rows := []string{"fault\ttarget\twrite stall\tcreate stall\toperations\terrors through the router\terrors through nodes\n"}
	for _, round := range r.Rounds {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%s\t%s\n", round.Fault, strings.Join(round.Targets, ","),
			round.WriteStallMs, round.CreateStallMs, round.Operations, round.countErrors(true), round.countErrors(false)))
	}
	alignRows(&text, rows)
	if len(r.During) > 0 {
		changes := 0
		for _, round := range r.Rounds {
			changes += round.Changes
		}
		fmt.Fprintf(&text, "\nThe faults came during %d changes: %s.\n", changes, strings.Join(r.During, ", "))
	}
	if r.OK {
		text.WriteString(allPassed)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Round) countErrors(ofRouter bool) string {
	var codes []string
	counts := map[string]int{}
	for _, e := range r.Errors {
		if routerCallers(e.Via) == ofRouter {
			codes, counts[e.Code] = append(codes, e.Code), counts[e.Code]+e.Count
		}
	}
	slices.Sort(codes)
	codes = slices.Compact(codes)
	for i, code := range codes {
		codes[i] = fmt.Sprintf("%d %s", counts[code], code)
	}
	return cmp.Or(strings.Join(codes, ", "), "none")
}
