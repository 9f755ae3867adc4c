// Package faults injects seeded faults into a cluster of real processes under
// load, and checks that the cluster keeps its promises.
//
// A round starts callers, injects one fault, heals it, waits for health, stops
// the callers and checks what they saw. Each round has items of its own, so a
// failure names its fault and a check costs the same however long the run is.
// A seed fixes the faults and each caller's choices, but not their timing.
package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/bench/testbed"
)

// checkTimeout bounds the requests of the checks that follow a round.
const checkTimeout = 2 * time.Minute

// Config describes a run.
type Config struct {
	// Executable is the tagshard command under test.
	Executable string
	// Groups is the number of shard groups, or zero for the server's default.
	Groups int
	Seed   uint64
	// Faults selects from Names. A name's first word selects all that begin with it.
	// None selects all that this machine allows.
	Faults []string
	// During selects from ChangeNames. Those changes go on throughout every fault.
	During []string
	// The run ends after Count faults, or with the round in which Duration passes,
	// whichever is set and comes first. With neither, each fault comes once.
	Count    int
	Duration time.Duration
	// Hold is the least time that a fault lasts.
	Hold time.Duration
	// Deadline is what the SDK callers of the router give each call.
	Deadline time.Duration
	// Rest is each caller's pause between calls. It keeps the history small enough to check.
	Rest time.Duration
	// MaxStall, if set, fails a round in which writes stalled for longer.
	MaxStall time.Duration
}

// plan is what a Config's names select.
type plan struct {
	faults  []fault
	changes []change
	// isolated says that the faults need an isolated cluster.
	isolated bool
}

func (c Config) plan(progress io.Writer) (p plan, err error) {
	if c.Count < 0 || min(c.Duration, c.Hold, c.MaxStall) < 0 || min(c.Deadline, c.Rest) <= 0 {
		return p, errors.New("the count and the times cannot be negative, and the deadline and the rest cannot be zero")
	}
	if p.faults, p.isolated, err = choose(c.Faults, progress); err != nil {
		return p, err
	}
	p.changes, err = chooseChanges(c.During)
	return p, err
}

// Run starts a router and three nodes, or four if replicas are to move, and injects faults until the first
// failure, noting each on progress. After a failure, the report says where the logs and the history are.
func Run(ctx context.Context, config Config, progress io.Writer) (report Report, err error) {
	report = Report{Seed: config.Seed, During: config.During, Rounds: []Round{}}
	planned, err := config.plan(progress)
	if err != nil {
		return report, err
	}
	nodes := 3
	if slices.Contains(config.During, replicaChange) {
		nodes++
	}
	cluster, err := testbed.New(testbed.Config{Executable: config.Executable, Nodes: nodes, Routers: 1, Groups: config.Groups, Isolated: planned.isolated})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()

	r := newRunner(cluster, config, planned.changes)
	err = r.run(ctx, planned.faults, progress)
	if report.Rounds = append(report.Rounds, r.rounds...); err == nil || ctx.Err() != nil {
		report.OK = err == nil
		return report, err
	}
	report.Failure, report.Evidence = err.Error(), cluster.KeepLogs()
	err = fmt.Errorf("%w\nThe seed was %d. The logs and the last round's history are in %s", err, config.Seed, report.Evidence)
	return report, errors.Join(err, history.Save(report.Evidence, r.history))
}

// runner is one run on one cluster.
type runner struct {
	config  Config
	cluster *testbed.Cluster
	changes []change
	detour  detour
	random  *rand.Rand

	rounds  []Round
	ledgers []*ledger
	history []history.Operation // of the last round
}

func newRunner(cluster *testbed.Cluster, config Config, changes []change) *runner {
	return &runner{config: config, cluster: cluster, changes: changes, random: rand.New(rand.NewPCG(config.Seed, 0))}
}

func (r *runner) run(ctx context.Context, selected []fault, progress io.Writer) error {
	if err := r.cluster.Start(ctx); err != nil {
		return err
	}
	if err := r.cluster.Init(ctx); err != nil {
		return err
	}
	count := r.config.Count
	if count == 0 && r.config.Duration == 0 {
		count = len(selected)
	}
	start := time.Now()
	for i := range cmp.Or(count, math.MaxInt) {
		if i%len(selected) == 0 {
			r.random.Shuffle(len(selected), func(a, b int) { selected[a], selected[b] = selected[b], selected[a] })
		}
		f := selected[i%len(selected)]
		_, _ = fmt.Fprintf(progress, "round %d: %s\n", i+1, f.name)
		if err := r.round(ctx, f); err != nil {
			return fmt.Errorf("round %d, %s: %w", i+1, f.name, err)
		}
		if r.config.Duration > 0 && time.Since(start) >= r.config.Duration {
			break
		}
	}
	return r.finish(ctx)
}

// round runs one fault under load, and checks the result.
func (r *runner) round(ctx context.Context, f fault) error {
	status, err := r.cluster.AwaitHealthy(ctx)
	if err != nil {
		return err
	}
	l, err := startLoad(ctx, r.cluster, fmt.Sprintf("round%d", len(r.rounds)+1), r.random.Uint64(), r.config)
	if err != nil {
		return err
	}
	s := &scene{Cluster: r.cluster, status: status, load: l, changes: r.changes, detour: &r.detour, hold: r.config.Hold, random: rand.New(rand.NewPCG(r.random.Uint64(), 0))}
	err = s.play(ctx, f)
	l.stop()
	if ctx.Err() != nil {
		return ctx.Err() // the callers' last errors say nothing about the cluster
	}
	r.history, r.ledgers = l.history, append(r.ledgers, l.ledger)
	round := l.summarize(f.name, s.targets, s.turns)
	r.rounds = append(r.rounds, round)
	if err != nil {
		return errors.Join(err, l.broken)
	}

	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	failures := []error{l.broken, l.ledger.audit(ctx, l.router), testbed.Verify(ctx, l.router), history.Check(l.history), round.checkStalls(r.config.MaxStall)}
	if f.masked {
		failures = append(failures, round.routerErrors())
	}
	return errors.Join(failures...)
}

// finish checks that no fault undid the writes of an earlier round.
func (r *runner) finish(ctx context.Context) error {
	for _, l := range r.ledgers {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		err := l.audit(ctx, r.cluster.Routers[0].Client())
		cancel()
		if err != nil {
			return fmt.Errorf("after the last round: %w", err)
		}
	}
	return r.cluster.CheckLogs()
}
