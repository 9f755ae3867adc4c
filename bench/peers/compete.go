package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/workload"
)

const (
	// A trial of a plan warms up and runs for this fraction of --duration each.
	trialFraction = 10
	trialSamples  = 16
	// measuredSamples is lower than a lone benchmark's, since checking a large count takes milliseconds.
	measuredSamples = 128
	// checkpointFactor lengthens tagshard's attaches so that they meet its checkpoints. The peers are tuned to put theirs off.
	checkpointFactor = 6
	// A server that compiles is warm after steadySpans in a row that gain less than steadyGain, or after maxWarmSpans.
	steadySpans, steadyGain, maxWarmSpans = 3, 1.05, 12
)

// outcome is one system's figures.
type outcome struct {
	contender
	// results are by row.
	results map[string]bench.Result
	// memoryBytes and diskPerTagging are from after the reads, and before any attach.
	memoryBytes    int64
	diskPerTagging float64
}

// heat is the measurement of one system.
type heat struct {
	outcome
	config config
	server server
	meter  *bench.Meter
}

// compete starts a system, measures it and removes it. After an error, the outcome holds the figures from before it.
func compete(ctx context.Context, c config, s contender, oracle *workload.Oracle) (_ outcome, err error) {
	if s.maxItems != 0 && s.maxItems < c.Items {
		c.Items = s.maxItems
		oracle = workload.NewOracle(workload.Generate(c.Spec))
	}
	h := &heat{outcome: outcome{contender: s, results: map[string]bench.Result{}}, config: c, meter: bench.NewMeter(oracle)}
	at, err := newSite(ctx, c, s, oracle)
	if err != nil {
		return h.outcome, err
	}
	defer func() { err = errors.Join(err, at.close(err != nil && ctx.Err() == nil)) }()
	// What the last system left in the driver's heap and the page cache is not this one's to pay for.
	runtime.GC()
	syscall.Sync()
	log.Printf("%s: starting", s.name)
	if h.server, err = s.start(ctx, at); err == nil {
		err = h.run(ctx, oracle.Taggings())
	}
	return h.outcome, err
}

func (h *heat) run(ctx context.Context, taggings int) error {
	if err := h.load(ctx, taggings); err != nil {
		return fmt.Errorf("load: %w", err)
	}
	rows := slices.DeleteFunc(h.config.rowsOf(h.contender), func(r row) bool { return r.name == loadRow })
	reads := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.kind == workload.Attach })
	if err := h.measureAll(ctx, reads); err != nil {
		return err
	}
	memory, memoryErr := h.server.memory()
	disk, diskErr := h.server.disk(ctx)
	if err := errors.Join(memoryErr, diskErr); err != nil {
		return fmt.Errorf("measure its size: %w", err)
	}
	h.memoryBytes, h.diskPerTagging = memory, float64(disk)/float64(taggings)
	return h.measureAll(ctx, rows[len(reads):])
}

func (h *heat) load(ctx context.Context, taggings int) error {
	start := time.Now()
	took, err := h.server.load(ctx)
	if err != nil {
		return err
	}
	log.Printf("%s: loaded %d taggings in %.1f s, and was ready after %.1f s", h.name, taggings, took.Seconds(), time.Since(start).Seconds())
	if _, err := h.meter.Verify(ctx, h.server.plans(row{kind: workload.Attach})[0].System); err != nil {
		return err
	}
	if !h.replicated {
		h.results[loadRow] = bench.Result{PerSecond: float64(taggings) / took.Seconds()}
	}
	return nil
}

func (h *heat) measureAll(ctx context.Context, rows []row) error {
	for _, r := range rows {
		// A peer that speaks nothing but HTTP has one figure for both rows.
		if same, measured := h.results[r.kind.String()]; measured && r.overHTTP && !h.ours {
			h.results[r.name] = same
		} else if err := h.measure(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// setting is a plan, and the cores that the driver has for it.
type setting struct {
	plan
	cores int
}

func (h *heat) measure(ctx context.Context, r row) error {
	plans := h.server.plans(r)
	if len(plans) == 0 {
		return nil
	}
	pace := bench.Pace{Callers: callers, Warmup: h.config.duration / trialFraction, Duration: h.config.duration, Samples: measuredSamples}
	if r.name == aloneRow {
		pace.Callers = 1
	} else if r.kind == workload.Attach {
		pace.Duration = h.config.writeDuration
		if h.ours {
			pace.Duration *= checkpointFactor
		}
	}
	best, err := h.choose(ctx, r, plans, pace)
	if err != nil {
		return err
	}
	result, err := h.drive(ctx, r, best, pace)
	if err != nil {
		return err
	}
	h.results[r.name] = result
	log.Printf("%s: %s: %.0f a second, p50 %.2f ms, p99 %.2f ms, %d checked (%s; driver cores: %d)",
		h.name, r.name, result.PerSecond, result.Latency.P50, result.Latency.P99, result.Checked, best.name, best.cores)
	return nil
}

// choose tries each plan with half the cores, and then the fastest with all. The figure comes from
// another run, since the best of several trials is partly luck.
func (h *heat) choose(ctx context.Context, r row, plans []plan, pace bench.Pace) (best setting, err error) {
	half, all := max(1, runtime.GOMAXPROCS(0)/2), runtime.GOMAXPROCS(0)
	pace.Samples, pace.Duration = trialSamples, pace.Warmup
	if err := h.warmUp(ctx, r, setting{plans[0], half}, pace); err != nil {
		return best, err
	}
	quickest := math.Inf(1)
	try := func(s setting) error {
		result, err := h.drive(ctx, r, s, pace)
		// Not the rate: a short trial would overweigh the final wait for the index.
		if err == nil && result.Latency.Mean < quickest {
			best, quickest = s, result.Latency.Mean
		}
		return err
	}
	for _, p := range plans {
		if err := try(setting{p, half}); err != nil {
			return best, err
		}
	}
	err = try(setting{best.plan, all})
	return best, err
}

// warmUp keeps the first trial from warming the server for the others.
func (h *heat) warmUp(ctx context.Context, r row, s setting, pace bench.Pace) error {
	if !h.compiles {
		_, err := h.drive(ctx, r, s, pace)
		return err
	}
	pace.Warmup, pace.Duration = 0, h.config.duration
	var fastest float64
	for spans, steady := 0, 0; spans < maxWarmSpans && steady < steadySpans; spans++ {
		result, err := h.drive(ctx, r, s, pace)
		if err != nil {
			return err
		}
		if steady++; result.PerSecond > fastest*steadyGain {
			fastest, steady = result.PerSecond, 0
		}
	}
	return nil
}

func (h *heat) drive(ctx context.Context, r row, s setting, pace bench.Pace) (bench.Result, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.cores))
	result, err := h.meter.Measure(ctx, s.System, r.kind, pace)
	if err != nil {
		return result, fmt.Errorf("%s: %w", s.name, err)
	}
	return result, nil
}
