package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func shortCampaign(t *testing.T, seeds int) Campaign {
	c := Campaign{Config: shortRun(), Seeds: seeds, Parallel: seeds}
	c.Faults, c.During, c.Groups, c.Hold = []string{"kill-leader"}, []string{"split"}, 1, 0
	var err error
	c.Executable, err = buildOnce()
	must(t, err)
	return c
}

func TestACampaignSumsUpItsSeeds(t *testing.T) {
	t.Parallel()
	summary, err := shortCampaign(t, 2).Run(t.Context(), t.Output())
	must(t, err)
	if !summary.OK || summary.Seeds != 2 || summary.Faults != 2 || summary.FaultsDuring["split"] != 2 || summary.Operations == 0 {
		t.Errorf("the summary is %+v", summary)
	}
}

// No election ends within a millisecond.
func TestAFailedSeedIsNamedAndLeavesItsEvidence(t *testing.T) {
	t.Parallel()
	c := shortCampaign(t, 1)
	c.Seed, c.MaxStall = 41, time.Millisecond
	summary, err := c.Run(t.Context(), t.Output())
	if err == nil || summary.OK || len(summary.Failures) != 1 {
		t.Fatalf("got %v, and the summary %+v", err, summary)
	}
	evidence := summary.Failures[0].Evidence
	defer func() { must(t, os.RemoveAll(evidence)) }()
	var table strings.Builder
	must(t, summary.WriteTable(&table))
	for _, want := range []string{"Seed 41 FAILED", "writes stalled", evidence} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &table)
		}
	}
	for _, name := range []string{"history.jsonl", "history.html", "n1.log", "r1.log"} {
		if _, err := os.Stat(filepath.Join(evidence, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestSeedsDrawEveryMixOfChangesWhereverTheCampaignBegan(t *testing.T) {
	mixes := map[string]bool{}
	for seed := range uint64(1000) {
		during := Campaign{}.configFor(seed).During
		if alone := (Campaign{Config: Config{Seed: seed}}).configFor(seed).During; !slices.Equal(alone, during) {
			t.Fatalf("seed %d drew %q, but %q when run alone", seed, during, alone)
		}
		mixes[fmt.Sprint(during)] = true
	}
	if len(mixes) != 1<<len(ChangeNames()) {
		t.Errorf("the mixes were %v", mixes)
	}
}

func TestStallsAreByNearestRank(t *testing.T) {
	for want, ms := range map[Stalls][]int64{
		{7, 7, 7, 7}:   {7},
		{1, 2, 2, 2}:   {2, 1},
		{5, 9, 10, 10}: {10, 9, 8, 7, 6, 5, 4, 3, 2, 1},
	} {
		if got := stallsOf(ms); got != want {
			t.Errorf("%v: got %v, want %v", ms, got, want)
		}
	}
}
