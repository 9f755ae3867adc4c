package bench

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
)

// drive is one span of time in which callers send operations.
type drive struct {
	Pace
	newCaller func() Perform
	draw      func(*rand.Rand) (workload.Operation, error)
	seed      uint64

	start time.Time
	turns atomic.Int64 // of the fixed-rate schedule, taken so far
}

// tally is what callers observed.
type tally struct {
	latency  histogram
	timeline timeline
	samples  []sample
}

type sample struct {
	op     workload.Operation
	answer *workload.Answer
}

// run returns once every operation that it started has been answered. The
// first error ends it.
func (d *drive) run(ctx context.Context) (tally, error) {
	tallies := make([]tally, d.Callers)
	for i := range tallies {
		tallies[i].latency = newHistogram()
	}
	group, ctx := errgroup.WithContext(ctx)
	d.start = time.Now()
	for i := range tallies {
		group.Go(func() error { return d.call(ctx, i, &tallies[i]) })
	}
	err := group.Wait()
	total := tally{latency: newHistogram()}
	for i := range tallies {
		t := &tallies[i]
		total.timeline.merge(&t.timeline)
		total.latency.Merge(t.latency.Histogram)
		total.samples = append(total.samples, t.samples...)
	}
	return total, err
}

// call is the life of one caller.
func (d *drive) call(ctx context.Context, index int, t *tally) error {
	perform := d.newCaller()
	// Watching one shared context would cost each request a contended lock. Systems have their own timeouts.
	detached := context.WithoutCancel(ctx)
	random := rand.New(rand.NewPCG(d.seed, uint64(index)))
	// Callers take turns to keep an answer, so that samples cover the whole span.
	sampleGap := d.Duration / time.Duration(cmp.Or(d.Samples, DefaultSamples))
	nextSample := sampleGap * time.Duration(index)
	// However late it is scheduled, a caller gets one turn, so no result is empty.
	for more := d.Duration > 0; more; {
		began, ok := d.awaitTurn(ctx)
		if !ok {
			return ctx.Err()
		}
		op, err := d.draw(random)
		if err != nil {
			return err
		}
		var answer *workload.Answer
		if op.Kind.Answers() && began >= nextSample {
			answer = new(workload.Answer)
			t.samples = append(t.samples, sample{op, answer})
			nextSample += sampleGap * time.Duration(d.Callers)
		}
		if err := perform(detached, op, answer); err != nil {
			return err
		}
		ended := time.Since(d.start)
		t.latency.record(ended - began)
		t.timeline.record(ended, d.Duration, ended-began)
		more = ended < d.Duration
	}
	return nil
}

// awaitTurn waits until the next operation is due, and returns that moment as
// an offset from the start. At a fixed rate the moment may be long past:
// timing from it charges a stall to every operation that the stall delayed.
func (d *drive) awaitTurn(ctx context.Context) (due time.Duration, ok bool) {
	now := time.Since(d.start)
	if d.Rate == 0 {
		return now, ctx.Err() == nil
	}
	turn := d.turns.Add(1) - 1
	if turn >= d.scheduled() {
		return 0, false
	}
	due = time.Duration(float64(turn) / float64(d.Rate) * float64(time.Second))
	// Sleeping in slices notices cancellation without a timer for each operation.
	for ; now < due; now = time.Since(d.start) {
		if ctx.Err() != nil {
			return 0, false
		}
		time.Sleep(min(due-now, 100*time.Millisecond))
	}
	return due, ctx.Err() == nil
}

// scheduled returns how many operations a fixed rate calls for.
func (d *drive) scheduled() int64 {
	return int64(math.Ceil(float64(d.Rate) * float64(d.Duration) / float64(time.Second)))
}

// histogram holds durations of up to an hour, to 1% or a microsecond.
type histogram struct{ *hdrhistogram.Histogram }

func newHistogram() histogram { return histogram{hdrhistogram.New(1, time.Hour.Microseconds(), 2)} }

func (h histogram) record(d time.Duration) {
	_ = h.RecordValue(min(d, time.Hour).Microseconds()) // fails only out of range
}

func (h histogram) percentiles() *Percentiles {
	return &Percentiles{Samples: h.TotalCount(), Mean: h.Mean() / 1000, P50: h.ms(50), P90: h.ms(90), P99: h.ms(99), P999: h.ms(99.9), Max: h.ms(100)}
}

func (h histogram) ms(percentile float64) float64 {
	return float64(h.ValueAtPercentile(percentile)) / 1000
}
