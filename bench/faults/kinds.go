package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/bench/testbed"
)

// fault is one way to harm a cluster. The scene knows how to heal them all.
type fault struct {
	name string
	// masked says that every group keeps a connected majority, so callers of the router must see no error.
	masked bool
	inject func(context.Context, *scene) error
}

// partitionFamily selects the faults that need an isolated cluster.
const partitionFamily = "partition"

func allFaults() []fault {
	return []fault{
		killOne("kill-leader", (*scene).leader),
		killOne("kill-follower", (*scene).follower),
		killOne("kill-catalog-leader", func(s *scene) *testbed.Process { return s.leaderOf(s.status.Catalog) }),
		{name: "kill-all", inject: killAll},
		{name: "restart", masked: true, inject: func(ctx context.Context, s *scene) error { return s.leader().Terminate(ctx) }},
		{name: "pause", masked: true, inject: pauseLeader},
		{name: "move", inject: moveAll},
		{name: "wipe-leader", masked: true, inject: func(_ context.Context, s *scene) error { return s.wipe(s.leader()) }},
		{name: "wipe-while-lagging", inject: wipeWhileLagging},
		{name: "partition-leader", masked: true, inject: isolateLeader},
		{name: "partition-one-way", masked: true, inject: cutLeaderOneWay},
		{name: "partition-bridge", inject: bridge},
	}
}

// Names lists the faults.
func Names() (names []string) {
	for _, f := range allFaults() {
		names = append(names, f.name)
	}
	return names
}

func (f fault) selectedBy(name string) bool { return strings.HasPrefix(f.name+"-", name+"-") }

func (f fault) partitions() bool { return f.selectedBy(partitionFamily) }

// choose returns the named faults, and whether they need an isolated cluster.
func choose(names []string, progress io.Writer) (selected []fault, isolated bool, err error) {
	for _, name := range names {
		matches := slices.DeleteFunc(allFaults(), func(f fault) bool { return !f.selectedBy(name) })
		if len(matches) == 0 {
			return nil, false, fmt.Errorf("unknown fault %q: choose from %s", name, strings.Join(Names(), ", "))
		}
		selected = append(selected, matches...)
	}
	if len(names) == 0 {
		selected = allFaults()
		if err := testbed.CanIsolate(); err != nil {
			_, _ = fmt.Fprintf(progress, "leaving out some faults, since %v\n", err)
			selected = slices.DeleteFunc(selected, fault.partitions)
		}
	}
	return selected, slices.ContainsFunc(selected, fault.partitions), nil
}

func killOne(name string, victim func(*scene) *testbed.Process) fault {
	return fault{name: name, masked: true, inject: func(_ context.Context, s *scene) error {
		victim(s).Kill()
		return nil
	}}
}

func killAll(_ context.Context, s *scene) error {
	for _, p := range s.shuffled(s.Nodes) {
		s.aim(p).Kill()
	}
	return nil
}

// moveAll leaves the router as the only process at an address that anyone knew.
func moveAll(ctx context.Context, s *scene) error {
	if err := killAll(ctx, s); err != nil {
		return err
	}
	for _, p := range s.Nodes {
		if err := p.Move(); err != nil {
			return err
		}
	}
	return nil
}

// wipeWhileLagging leaves the last writes on one stopped node. If a node that lacks them and one
// that has forgotten them could form a majority, those writes would be lost.
func wipeWhileLagging(ctx context.Context, s *scene) error {
	nodes := s.shuffled(s.Nodes)
	lagging, wiped, keeper := s.aim(nodes[0]), s.aim(nodes[1]), s.aim(nodes[2])
	lagging.Kill()
	if err := s.load.awaitCalls(ctx, routerCallers); err != nil {
		return err
	}
	keeper.Kill()
	if err := s.wipe(wiped); err != nil {
		return err
	}
	return errors.Join(wiped.Start(ctx), lagging.Start(ctx))
}

// pauseLeader makes a leader wake up to waiting reads, unaware that it has been replaced.
func pauseLeader(_ context.Context, s *scene) error {
	s.paused = only(s.leader())
	return s.paused[0].Pause()
}

// isolateLeader cuts a leader off from the other nodes and, every other time, from the routers too.
func isolateLeader(_ context.Context, s *scene) error {
	leader, rest := s.leader(), s.Nodes
	if s.random.IntN(2) == 0 {
		rest = s.Processes()
	}
	return s.Partition(only(leader), except(rest, leader))
}

// cutLeaderOneWay makes a leader either deaf or mute.
func cutLeaderOneWay(_ context.Context, s *scene) error {
	leader := s.leader()
	senders, receivers := only(leader), except(s.Processes(), leader)
	if s.random.IntN(2) == 0 {
		senders, receivers = receivers, senders
	}
	return s.Drop(senders, receivers)
}

// bridge parts a leader from one other node. The third still reaches both.
func bridge(_ context.Context, s *scene) error {
	leader := s.leader()
	return s.Partition(only(leader), only(s.aim(s.shuffled(except(s.Nodes, leader))[0])))
}
