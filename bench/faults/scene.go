package faults

import (
	"cmp"
	"context"
	"fmt"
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
	// status is from just before the fault.
	status  client.ClusterStatus
	load    *load
	changes []change
	detour  *detour
	hold    time.Duration
	random  *rand.Rand

	targets []string
	paused  []*testbed.Process
	turns   int // of the changes
}

// play injects and heals a fault, with callers at work before, during and after it.
func (s *scene) play(ctx context.Context, f fault) error {
	if err := s.load.awaitCalls(ctx, everyCaller); err != nil {
		return err
	}
	changing, cancel := context.WithCancel(ctx)
	defer cancel()
	operator := s.startChanges(changing)
	err := s.strike(ctx, f)
	if err != nil {
		cancel()
	}
	turns, changeErr := operator.finish()
	if s.turns, err = turns, cmp.Or(err, changeErr); err != nil {
		return err
	}
	if _, err := s.AwaitHealthy(ctx); err != nil {
		return err
	}
	return s.load.awaitCalls(ctx, everyCaller)
}

// strike injects a fault, at a random point of any changes, and heals it.
func (s *scene) strike(ctx context.Context, f fault) error {
	if len(s.changes) > 0 {
		if err := event.Sleep(ctx, time.Duration(s.random.Float64()*float64(s.hold))); err != nil {
			return err
		}
		if err := s.findLeaders(ctx); err != nil {
			return err
		}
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
	return s.heal(ctx)
}

// findLeaders renews the status, at a moment when every group has a leader.
func (s *scene) findLeaders(ctx context.Context) error {
	return s.awaitStatus(ctx, "every group to have a leader", func(groups []client.GroupStatus) bool {
		return !slices.ContainsFunc(groups, func(group client.GroupStatus) bool { return group.Leader == "" })
	})
}

// awaitStatus renews the status until its groups, the catalog among them, are as wanted.
func (s *scene) awaitStatus(ctx context.Context, wanted string, reached func([]client.GroupStatus) bool) error {
	return s.Await(ctx, func() (err error) {
		if s.status, err = s.load.router.Cluster(ctx); err == nil && !reached(append(s.status.Groups, s.status.Catalog)) {
			return fmt.Errorf("still waiting for %s: %+v", wanted, s.status)
		}
		return err
	})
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

func (s *scene) wipe(p *testbed.Process) error {
	s.load.wiped.Store(p.Name, true)
	return p.Wipe()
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
