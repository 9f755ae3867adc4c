package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Campaign is many runs, each with a seed and a cluster of its own.
type Campaign struct {
	// Config describes each run, and has the first seed. If it names no changes, each seed draws its own.
	Config
	// Seeds counts the runs, of which Parallel are under way at once.
	Seeds, Parallel int
}

// Run notes each seed's outcome on progress. A seed that fails does not stop the others.
func (c Campaign) Run(ctx context.Context, progress io.Writer) (Summary, error) {
	if c.Seeds < 1 || c.Parallel < 1 {
		return Summary{}, errors.New("a campaign needs at least one seed, and one cluster at a time")
	}
	if _, err := c.plan(progress); err != nil {
		return Summary{}, err
	}
	began := time.Now()
	var mu sync.Mutex // guards reports and progress
	var reports []Report
	var running errgroup.Group
	running.SetLimit(c.Parallel)
	for i := 0; i < c.Seeds && ctx.Err() == nil; i++ {
		running.Go(func() error {
			report, err := Run(ctx, c.configFor(c.Seed+uint64(i)), io.Discard)
			if ctx.Err() != nil && report.Failure == "" {
				return nil // cut short, so it neither passed nor failed
			}
			outcome := "passed"
			if err != nil {
				report.OK, report.Failure, outcome = false, err.Error(), "FAILED: "+err.Error()
			}
			mu.Lock()
			defer mu.Unlock()
			reports = append(reports, report)
			_, _ = fmt.Fprintf(progress, "%d/%d after %v: seed %d, %d faults, changes [%s]: %s\n", len(reports), c.Seeds,
				time.Since(began).Round(time.Second), report.Seed, len(report.Rounds), strings.Join(report.During, ","), outcome)
			return nil
		})
	}
	_ = running.Wait() // failures are in the reports
	summary := summarizeCampaign(c, reports, time.Since(began))
	if failed := len(summary.Failures); failed > 0 {
		return summary, fmt.Errorf("%d of %d seeds failed. To repeat one, give the same flags with --seeds 1 --seed %d",
			failed, len(reports), summary.Failures[0].Seed)
	}
	return summary, ctx.Err()
}

// configFor draws each change with one chance in three, which leaves a fifth of the seeds with none.
func (c Campaign) configFor(seed uint64) Config {
	config := c.Config
	if config.Seed = seed; len(config.During) == 0 {
		random := rand.New(rand.NewPCG(seed, 1))
		config.During = slices.DeleteFunc(ChangeNames(), func(string) bool { return random.IntN(3) > 0 })
	}
	return config
}
