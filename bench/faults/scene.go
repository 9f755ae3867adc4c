package faults

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

// scene is the cluster during one round.
type scene struct {
	*testbed.Cluster
	// status is from just before the round.
	status client.ClusterStatus
	load   *load
	hold   time.Duration
	random *rand.Rand

	targets []string
	paused  []*testbed.Process
}

// play injects and heals a fault, with callers at work before, during and after it.
func (s *scene) play(ctx context.Context, f fault) error {
	if err := s.load.awaitCalls(ctx, everyCaller); err != nil {
		return err
	}
	if err := f.inject(ctx, s); err != nil {
		return err
	}
	held := time.Now().Add(s.hold)
	// Healing must not be what gets the router's callers their answers.
	if f.masked {
		if err := s.load.awaitCalls(ctx, routerCallers); err != nil {
			return err
		}
	}
	if err := event.Sleep(ctx, time.Until(held)); err != nil {
		return err
	}
	if err := s.heal(ctx); err != nil {
		return err
	}
	if _, err := s.AwaitHealthy(ctx); err != nil {
		return err
	}
	return s.load.awaitCalls(ctx, everyCaller)
}

// heal undoes any fault.
func (s *scene) heal(ctx context.Context) error {
	for _, p := range s.paused {
		if err := s.load.queueReads(ctx, p); err != nil {
			return err
		}
		if err := p.Resume(); err != nil {
			return err
		}
	}
	if err := s.Heal(); err != nil {
		return err
	}
	return s.Start(ctx)
}

// aim names a process in the round's report.
func (s *scene) aim(p *testbed.Process) *testbed.Process {
	s.targets = append(s.targets, p.Name)
	return p
}

// leader aims at the leader of a random shard group.
func (s *scene) leader() *testbed.Process {
	return s.leaderOf(s.status.Groups[s.random.IntN(len(s.status.Groups))])
}

func (s *scene) leaderOf(group client.GroupStatus) *testbed.Process {
	return s.aim(s.Nodes[slices.IndexFunc(s.Nodes, func(p *testbed.Process) bool { return p.Name == group.Leader })])
}

// follower aims at a node that leads the fewest groups: none, unless there are as many groups as nodes.
func (s *scene) follower() *testbed.Process {
	led := map[string]int{s.status.Catalog.Leader: 1}
	for _, group := range s.status.Groups {
		led[group.Leader]++
	}
	return s.aim(slices.MinFunc(s.shuffled(s.Nodes), func(a, b *testbed.Process) int { return led[a.Name] - led[b.Name] }))
}

func (s *scene) shuffled(processes []*testbed.Process) []*testbed.Process {
	processes = slices.Clone(processes)
	s.random.Shuffle(len(processes), func(a, b int) { processes[a], processes[b] = processes[b], processes[a] })
	return processes
}

func only(processes ...*testbed.Process) []*testbed.Process { return processes }

func except(processes []*testbed.Process, left *testbed.Process) []*testbed.Process {
	return slices.DeleteFunc(slices.Clone(processes), func(p *testbed.Process) bool { return p == left })
}
