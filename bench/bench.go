// Package bench measures a server under the seeded workload of package workload.
//
// A run touches only the workload's own namespace, and never writes to one that
// holds anything else. No figure is reported unless every request behind it
// succeeded and every sampled answer agreed with the oracle. Checking happens
// outside timed spans; waiting for the index to absorb writes happens inside.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// runner is one run against one server.
type runner struct {
	config   Config
	progress io.Writer
	workload *workload.Workload
	// oracle is the namespace's state whenever no writes are running.
	oracle *workload.Oracle
	// target carries the measured operations.
	target target
	// control loads, probes and verifies. It sends no tokens, so it sees the
	// index as a stranger would.
	control *client.Client
}

// Run loads the workload into the server and measures the configured
// operations, noting each step on progress. After an error, the report holds
// the results from before it.
func Run(ctx context.Context, server Server, config Config, progress io.Writer) (Report, error) {
	report := Report{Spec: config.Spec, Via: config.Via, Callers: config.Callers, Rate: config.Rate, Results: []Result{}}
	if err := config.Validate(); err != nil {
		return report, err
	}
	r := &runner{config: config, progress: progress}
	if err := r.connect(server); err != nil {
		return report, err
	}
	err := r.run(ctx, &report)
	return report, errors.Join(err, r.close())
}

func (r *runner) connect(server Server) (err error) {
	namespace := r.config.Namespace()
	if r.control, err = server.connect(client.WithNamespace(namespace), client.WithoutReadYourWrites()); err != nil {
		return err
	}
	if r.config.Via == ViaHTTP {
		r.target = newHTTPTarget(server, namespace, r.config.Callers)
		return nil
	}
	shared, err := server.connect(client.WithNamespace(namespace))
	if err != nil {
		return errors.Join(err, r.control.Close())
	}
	r.target = sdkTarget{shared}
	return nil
}

func (r *runner) close() error { return errors.Join(r.target.Close(), r.control.Close()) }

func (r *runner) run(ctx context.Context, report *Report) error {
	if err := r.prepare(ctx, report); err != nil {
		return err
	}
	for _, m := range mixes() {
		if !slices.Contains(r.config.Operations, m.name) {
			continue
		}
		r.note("running %s", m.name)
		result, err := r.withElections(ctx, func() (Result, error) { return r.measure(ctx, m) })
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		report.Results = append(report.Results, result)
	}
	return nil
}

func (r *runner) note(format string, args ...any) {
	_, _ = fmt.Fprintf(r.progress, format+"\n", args...)
}

func (r *runner) measure(ctx context.Context, m mix) (Result, error) {
	if m.writes() {
		return r.measureWrites(ctx, m)
	}
	return r.measureReads(ctx, m)
}

func (r *runner) measureReads(ctx context.Context, m mix) (Result, error) {
	if _, err := r.newDrive(m, nil, "warm-up", r.config.Warmup).run(ctx); err != nil {
		return Result{}, err
	}
	d := r.newDrive(m, nil, "measure", r.config.Duration)
	observed, err := d.run(ctx)
	if err != nil {
		return Result{}, err
	}
	result := newResult(m.name, d, observed)
	return result, checkSamples(observed.samples, r.oracle, r.oracle)
}

func (r *runner) measureWrites(ctx context.Context, m mix) (Result, error) {
	attacher := workload.NewAttacher(r.oracle)
	if _, err := r.newDrive(m, attacher, "warm-up", r.config.Warmup).run(ctx); err != nil {
		return Result{}, err
	}
	if err := r.catchUp(ctx); err != nil {
		return Result{}, err
	}

	var (
		result   Result
		observed tally
		lag      *Percentiles
	)
	written := make(chan struct{})
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		lag, err = probeLag(groupCtx, r.control, written)
		return err
	})
	group.Go(func() (err error) {
		d := r.newDrive(m, attacher, "measure", r.config.Duration)
		observed, err = d.run(groupCtx)
		close(written)
		if err == nil {
			err = r.catchUp(groupCtx)
		}
		result = newResult(m.name, d, observed)
		return err
	})
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	result.IndexLag = lag

	// No request failed, so every attach that was drawn has been acknowledged.
	before := r.oracle
	r.oracle = attacher.After()
	if err := checkSamples(observed.samples, before, r.oracle); err != nil {
		return Result{}, err
	}
	verified, err := r.verify(ctx, attacher.Sample(taggingsVerified))
	result.Checked += verified
	return result, err
}

// newDrive prepares one stage of a mix. Only a mix that writes needs an attacher.
func (r *runner) newDrive(m mix, attacher *workload.Attacher, stage string, duration time.Duration) *drive {
	return &drive{
		target:   r.target,
		workload: r.workload,
		draw: func(random *rand.Rand) (workload.Operation, error) {
			kind := m.drawKind(random)
			if kind == workload.Attach {
				return attacher.Draw(random)
			}
			return r.workload.Draw(kind, random), nil
		},
		// The number of taggings keeps a run from redrawing the attaches of earlier runs.
		seed:     xxhash.Sum64String(fmt.Sprintln(r.config.Seed, m.name, stage, r.oracle.Taggings())),
		callers:  r.config.Callers,
		rate:     r.config.Rate,
		duration: duration,
	}
}
