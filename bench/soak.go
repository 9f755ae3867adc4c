package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// SoakGroups is few, so that each group's log fills and is truncated often.
	SoakGroups = 2

	soakCallers = 32
	soakSamples = 360
	// Sampling more often than this would itself be a load.
	leastSampleGap = 100 * time.Millisecond
	// leastSoak leaves a few samples in each third of the run.
	leastSoak = 10 * leastSampleGap
)

// SoakConfig describes a long run at a steady rate.
type SoakConfig struct {
	workload.Spec
	Rate     int
	Duration time.Duration
}

// Validate refuses a config that could show nothing.
func (c SoakConfig) Validate() error {
	if c.Rate < 1 || c.Duration < leastSoak {
		return fmt.Errorf("the rate must be positive, and the duration at least %v", leastSoak)
	}
	return c.Spec.Validate()
}

// RunSoak keeps a temporary server busy with data that does not grow, and so fails if what its processes
// hold does. A step that fails is counted and the run goes on, but it too ends in an error.
func RunSoak(ctx context.Context, server Server, config SoakConfig, progress io.Writer) (report SoakReport, err error) {
	r := &runner{server: server, config: Config{Spec: config.Spec, Via: ViaSDK}, progress: progress, workload: workload.Generate(config.Spec)}
	if err := r.connect(); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, r.session.Close()) }()
	if err := r.prepare(ctx); err != nil {
		return report, err
	}
	mix, err := newSoakMix(ctx, r.session)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, mix.Close()) }()

	r.note("running %d steps a second for %v", config.Rate, config.Duration)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return report.drive(running, mix, config) })
	group.Go(func() error { return report.sample(running, server.Cluster.Processes(), config.Duration, r.note) })
	err = group.Wait()
	if report.judge(); err != nil {
		return report, err
	}
	err = testbed.Verify(ctx, r.session.control)
	report.Verified = err == nil
	return report, errors.Join(err, report.failure())
}

func (r *SoakReport) drive(ctx context.Context, mix *soakMix, config SoakConfig) error {
	var mu sync.Mutex
	step := func(ctx context.Context, _ workload.Operation, _ *workload.Answer) error {
		if err := mix.step(ctx); err != nil {
			mu.Lock()
			defer mu.Unlock()
			if r.Failed++; r.Failed == 1 {
				r.FirstFailure = err.Error()
			}
		}
		return nil
	}
	d := drive{
		Pace:      Pace{Callers: soakCallers, Rate: config.Rate, Duration: config.Duration},
		newCaller: func() Perform { return step },
		draw:      func(*rand.Rand) (workload.Operation, error) { return workload.Operation{}, nil }, // the mix draws its own
	}
	observed, err := d.run(ctx)
	r.Scheduled, r.Latency = d.scheduled(), observed.latency.percentiles()
	return err
}

func (r *SoakReport) sample(ctx context.Context, processes []*testbed.Process, duration time.Duration, note func(string, ...any)) error {
	for _, p := range processes {
		r.Processes = append(r.Processes, SoakProcess{Name: p.Name})
	}
	gap := max(duration/soakSamples, leastSampleGap)
	for taken := range int(duration / gap) {
		began := time.Now()
		for i, p := range processes {
			usage, err := p.Usage(ctx)
			if err != nil {
				return err
			}
			r.Processes[i].Samples = append(r.Processes[i].Samples, usage)
			if taken%(soakSamples/12) == 0 {
				note("%8v %s: %s", (time.Duration(taken) * gap).Round(time.Second), p.Name, describeUsage(usage))
			}
		}
		if err := event.Sleep(ctx, gap-time.Since(began)); err != nil {
			return err
		}
	}
	return nil
}
