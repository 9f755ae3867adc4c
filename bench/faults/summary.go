package faults

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Summary is the outcome of a campaign. It counts only the seeds that passed or failed, and none that was interrupted.
type Summary struct {
	// OK says that every seed ran, and every check passed.
	OK        bool    `json:"ok"`
	FirstSeed uint64  `json:"first_seed"`
	Seeds     int     `json:"seeds"`
	Seconds   float64 `json:"seconds"`
	Faults    int     `json:"faults"`
	// Operations adds up the histories, and Creations the new items tried.
	Operations int `json:"operations"`
	Creations  int `json:"creations"`
	// Changes counts their turns, and FaultsDuring the faults that came during each kind.
	Changes      int            `json:"changes"`
	FaultsDuring map[string]int `json:"faults_during"`
	ByFault      []FaultSummary `json:"by_fault"`
	Failures     []Report       `json:"failures"`
}

// FaultSummary sums up the rounds of one fault.
type FaultSummary struct {
	Fault        string `json:"fault"`
	Rounds       int    `json:"rounds"`
	Operations   int    `json:"operations"`
	RouterErrors int    `json:"router_errors"`
	WriteStall   Stalls `json:"write_stall_ms"`
	CreateStall  Stalls `json:"create_stall_ms"`
}

// Stalls are percentiles by nearest rank, so each is the stall of some round.
type Stalls struct {
	P50 int64 `json:"p50"`
	P90 int64 `json:"p90"`
	P99 int64 `json:"p99"`
	Max int64 `json:"max"`
}

func stallsOf(ms []int64) Stalls {
	slices.Sort(ms)
	at := func(percent int) int64 { return ms[(len(ms)*percent-1)/100] }
	return Stalls{at(50), at(90), at(99), at(100)}
}

func (s Stalls) String() string { return fmt.Sprintf("%d / %d / %d / %d", s.P50, s.P90, s.P99, s.Max) }

func summarizeCampaign(c Campaign, reports []Report, took time.Duration) Summary {
	s := Summary{FirstSeed: c.Seed, Seeds: len(reports), Seconds: took.Seconds(), FaultsDuring: map[string]int{}, Failures: []Report{}}
	rounds := map[string][]Round{}
	for _, report := range reports {
		if !report.OK {
			s.Failures = append(s.Failures, report)
		}
		for _, name := range report.During {
			s.FaultsDuring[name] += len(report.Rounds)
		}
		for _, round := range report.Rounds {
			rounds[round.Fault] = append(rounds[round.Fault], round)
			s.Faults++
			s.Operations += round.Operations
			s.Creations += round.Creations
			s.Changes += round.Changes
		}
	}
	for _, name := range Names() {
		if len(rounds[name]) > 0 {
			s.ByFault = append(s.ByFault, summarizeFault(rounds[name]))
		}
	}
	slices.SortFunc(s.Failures, func(a, b Report) int { return cmp.Compare(a.Seed, b.Seed) })
	s.OK = s.Seeds == c.Seeds && len(s.Failures) == 0
	return s
}

func summarizeFault(rounds []Round) FaultSummary {
	s := FaultSummary{Fault: rounds[0].Fault, Rounds: len(rounds)}
	var writes, creations []int64
	for _, round := range rounds {
		writes, creations = append(writes, round.WriteStallMs), append(creations, round.CreateStallMs)
		s.Operations += round.Operations
		for _, e := range round.Errors {
			if routerCallers(e.Via) {
				s.RouterErrors += e.Count
			}
		}
	}
	s.WriteStall, s.CreateStall = stallsOf(writes), stallsOf(creations)
	return s
}

// WriteTable writes the summary for a person to read.
func (s Summary) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%d seeds from %d, %d faults, %.0f s; stalls in ms, as p50 / p90 / p99 / max\n\n", s.Seeds, s.FirstSeed, s.Faults, s.Seconds)
	rows := []string{"fault\trounds\twrite stall\tcreate stall\toperations\terrors through the router\n"}
	for _, f := range s.ByFault {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%v\t%v\t%d\t%d\n", f.Fault, f.Rounds, f.WriteStall, f.CreateStall, f.Operations, f.RouterErrors))
	}
	alignRows(&text, rows)
	var during []string
	for _, name := range ChangeNames() {
		during = append(during, fmt.Sprintf("%s %d", name, s.FaultsDuring[name]))
	}
	fmt.Fprintf(&text, "\nThe load had %d operations in histories, and %d new items.\n", s.Operations, s.Creations)
	fmt.Fprintf(&text, "There were %d changes. Faults during each kind: %s.\n", s.Changes, strings.Join(during, ", "))
	for _, failed := range s.Failures {
		fmt.Fprintf(&text, "\nSeed %d FAILED: %s\n", failed.Seed, failed.Failure)
	}
	if s.OK {
		text.WriteString(allPassed)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
