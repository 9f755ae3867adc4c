package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
)

// DefaultSamples is how many answers a published figure has checked.
const DefaultSamples = 512

// Perform sends one operation. A read fills in answer, unless it is nil: most
// answers are never checked, and need not be copied.
type Perform func(ctx context.Context, op workload.Operation, answer *workload.Answer) error

// System is what a Meter measures: tagshard, or anything else that holds the workload.
type System struct {
	// NewCaller returns a Perform for the use of one goroutine.
	NewCaller func() Perform
	// CatchUp returns once reads include every acknowledged write.
	CatchUp func(context.Context) error
	// Verify looks up attaches while no writes run, and returns how many answers it checked.
	Verify func(context.Context, *workload.Oracle, []workload.Operation) (int, error)
	// ProbeLag, if not nil, measures index lag until stop is closed.
	ProbeLag func(ctx context.Context, stop <-chan struct{}) (*Percentiles, error)
}

// Pace says how hard and how long to drive a system.
type Pace struct {
	Callers int
	// Rate is the operations started each second. At zero, each caller starts
	// one as soon as its last has ended.
	Rate int
	// An operation runs for Warmup, unmeasured, and then for Duration.
	Warmup, Duration time.Duration
	// Samples is about how many answers are checked. Zero means DefaultSamples.
	Samples int
}

// Meter times operations on one copy of a workload, and follows what they do to it.
type Meter struct {
	workload *workload.Workload
	// oracle is the copy's state whenever no writes are running.
	oracle *workload.Oracle
	// drives counts those so far, so that none repeats another's requests.
	drives int
	// lastAttaches is a sample of the latest writes.
	lastAttaches []workload.Operation
}

// NewMeter returns a Meter for a copy in the state that oracle describes.
func NewMeter(oracle *workload.Oracle) *Meter {
	return &Meter{workload: oracle.Workload(), oracle: oracle, lastAttaches: oracle.Workload().Sample(taggingsVerified)}
}

// Measure times one kind of operation. A failed request or a wrong answer is an error.
func (m *Meter) Measure(ctx context.Context, system System, kind workload.Kind, pace Pace) (Result, error) {
	return m.measure(ctx, system, only(kind), pace)
}

// Verify looks up some of the latest writes, which at first are those of the load, and returns how many answers it checked.
func (m *Meter) Verify(ctx context.Context, system System) (int, error) {
	return system.Verify(ctx, m.oracle, m.lastAttaches)
}

func (m *Meter) measure(ctx context.Context, system System, x mix, pace Pace) (Result, error) {
	var attacher *workload.Attacher
	if x.writes() {
		attacher = workload.NewAttacher(m.oracle)
	}
	warmup := pace
	warmup.Duration = pace.Warmup
	if _, err := m.newDrive(system, x, attacher, warmup).run(ctx); err != nil {
		return Result{}, err
	}
	d := m.newDrive(system, x, attacher, pace)
	if x.writes() {
		return m.measureWrites(ctx, system, x.name, d, attacher)
	}
	observed, err := d.run(ctx)
	if err != nil {
		return Result{}, err
	}
	result := newResult(x.name, d, observed)
	return result, checkSamples(observed.samples, m.oracle, m.oracle)
}

func (m *Meter) measureWrites(ctx context.Context, system System, name string, d *drive, attacher *workload.Attacher) (Result, error) {
	if err := system.CatchUp(ctx); err != nil {
		return Result{}, err
	}
	var (
		result   Result
		observed tally
		lag      *Percentiles
	)
	written := make(chan struct{})
	group, groupCtx := errgroup.WithContext(ctx)
	if system.ProbeLag != nil {
		group.Go(func() (err error) {
			lag, err = system.ProbeLag(groupCtx, written)
			return err
		})
	}
	group.Go(func() (err error) {
		observed, err = d.run(groupCtx)
		close(written)
		if err == nil {
			err = system.CatchUp(groupCtx)
		}
		result = newResult(name, d, observed)
		return err
	})
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	result.IndexLag = lag

	// No request failed, so every attach that was drawn has been acknowledged.
	before := m.oracle
	m.oracle = attacher.After()
	if err := checkSamples(observed.samples, before, m.oracle); err != nil {
		return Result{}, err
	}
	m.lastAttaches = attacher.Sample(taggingsVerified)
	verified, err := system.Verify(ctx, m.oracle, m.lastAttaches)
	result.Checked += verified
	return result, err
}

// newDrive prepares one span of a mix. Only a mix that writes needs an attacher.
func (m *Meter) newDrive(system System, x mix, attacher *workload.Attacher, pace Pace) *drive {
	m.drives++
	return &drive{
		Pace:      pace,
		newCaller: system.NewCaller,
		draw: func(random *rand.Rand) (workload.Operation, error) {
			kind := x.drawKind(random)
			if kind == workload.Attach {
				return attacher.Draw(random)
			}
			return m.workload.Draw(kind, random), nil
		},
		// The number of taggings keeps a run from redrawing the attaches of earlier runs.
		seed: xxhash.Sum64String(fmt.Sprintln(m.workload.Spec().Seed, x.name, m.drives, m.oracle.Taggings())),
	}
}
