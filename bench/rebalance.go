package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

// The cluster that RunRebalance must be given, and the number of nodes that it grows to.
const (
	RebalanceNodes  = 3
	RebalanceGroups = 3
	grownNodes      = 5
)

// RebalanceConfig describes a run that grows and shrinks a cluster under load.
type RebalanceConfig struct {
	workload.Spec
	Callers int `json:"callers"`
	// Rate is the operations started each second. Zero means half of the full load.
	Rate int `json:"rate"`
	// Duration is that of the phases in which nothing moves: at full load, and at Rate.
	Duration time.Duration `json:"-"`
}

// Validate refuses a configuration that cannot run.
func (c RebalanceConfig) Validate() error {
	return Config{Spec: c.Spec, Via: ViaSDK, Pace: Pace{Callers: c.Callers, Rate: c.Rate, Duration: c.Duration}}.Validate()
}

// rebalanceRun is one run on one cluster.
type rebalanceRun struct {
	*runner
	cluster *testbed.Cluster
	traffic *traffic
	// pausesSeen is how many of each node's logged pauses belong to earlier phases.
	pausesSeen map[string]int
}

// RunRebalance takes a temporary cluster from 3 nodes to 5 and back, and from 3 groups to 8 to 2.
// It goes on after failed requests and wrong answers, and then fails with a report that counts them.
func RunRebalance(ctx context.Context, server Server, config RebalanceConfig, progress io.Writer) (report RebalanceReport, err error) {
	report.RebalanceConfig = config
	r := &rebalanceRun{cluster: server.Cluster, pausesSeen: map[string]int{}, runner: &runner{
		server: server, progress: progress, workload: workload.Generate(config.Spec),
		config: Config{Spec: config.Spec, Via: ViaSDK, Pace: Pace{Callers: config.Callers}},
	}}
	if err := r.connect(); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, r.session.Close()) }()
	if err := r.prepare(ctx); err != nil {
		return report, err
	}
	r.traffic = newTraffic(r.session, r.meter.oracle, config.Callers)
	if report.Rate == 0 {
		r.note("finding the full load")
		if report.FullLoad, err = r.traffic.fullLoad(ctx, config.Duration); err != nil {
			return report, err
		}
		report.Rate = max(1, report.FullLoad/2)
	}
	for _, phase := range []struct {
		name   string
		change func(context.Context) error
	}{
		{"at rest", func(ctx context.Context) error { return event.Sleep(ctx, config.Duration) }},
		{"3 to 5 nodes", r.addNodes},
		{"5 to 3 nodes", r.removeNodes},
		{"3 to 8 groups", func(ctx context.Context) error { return r.reach(ctx, client.Groups(8)) }},
		{"8 to 2 groups", func(ctx context.Context) error { return r.reach(ctx, client.Groups(2)) }},
	} {
		r.note("%s, at %d operations a second", phase.name, report.Rate)
		measured, err := r.traffic.during(ctx, report.Rate, phase.change)
		if err == nil {
			err = r.describe(ctx, &measured)
		}
		if err != nil {
			return report, fmt.Errorf("%s: %w", phase.name, err)
		}
		measured.Name = phase.name
		report.Phases = append(report.Phases, measured)
	}
	r.note("checking every write")
	if report.Audit, err = r.traffic.audit(ctx); err != nil {
		return report, errors.Join(err, r.traffic.failure())
	}
	err = testbed.Verify(ctx, r.session.control)
	report.Audit.Verified = err == nil
	return report, errors.Join(err, r.traffic.failure())
}

func (r *rebalanceRun) reach(ctx context.Context, goal client.Goal) error {
	job, err := r.session.control.Rebalance(ctx, goal)
	if err != nil {
		return err
	}
	return testbed.AwaitJob(ctx, r.session.control, job.ID)
}

func (r *rebalanceRun) addNodes(ctx context.Context) error {
	for len(r.cluster.Nodes) < grownNodes {
		if _, err := r.cluster.AddNextNode(); err != nil {
			return err
		}
	}
	if err := r.cluster.Start(ctx); err != nil {
		return err
	}
	// A job uses the nodes that its driver has heard of.
	if _, err := r.cluster.AwaitHealthy(ctx); err != nil {
		return err
	}
	return r.reach(ctx, client.Goal{})
}

func (r *rebalanceRun) removeNodes(ctx context.Context) error {
	for _, node := range r.cluster.Nodes[RebalanceNodes:] {
		if err := r.reach(ctx, client.Remove(node.Name)); err != nil {
			return err
		}
		r.cluster.Discard(node)
	}
	return nil
}

var loggedPause = regexp.MustCompile(`msg="moved slots".* paused=(\S+)`)

// describe adds the shape that a phase left, and the pauses that nodes logged during it.
func (r *rebalanceRun) describe(ctx context.Context, phase *RebalancePhase) error {
	status, err := r.cluster.AwaitHealthy(ctx)
	if err != nil {
		return err
	}
	for _, group := range status.Groups {
		phase.Slots = append(phase.Slots, group.Slots)
	}
	for _, node := range r.cluster.Nodes {
		held := 0
		for _, group := range append(status.Groups, status.Catalog) {
			if slices.Contains(group.Replicas, node.Name) {
				held++
			}
		}
		phase.Replicas = append(phase.Replicas, held)
		log, err := node.Log()
		if err != nil {
			return err
		}
		for _, match := range loggedPause.FindAllSubmatch(log, -1)[r.pausesSeen[node.Name]:] {
			pause, err := time.ParseDuration(string(match[1]))
			if err != nil {
				return fmt.Errorf("the log of %s: %w", node.Name, err)
			}
			r.pausesSeen[node.Name]++
			phase.SlotMoves++
			phase.LongestPauseMs = max(phase.LongestPauseMs, pause.Seconds()*1000)
		}
	}
	return nil
}
