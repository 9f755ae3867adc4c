package faults

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
)

func needsSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix signals")
	}
}

// With one shard group, each node has one role: its leader, the catalog's, or neither.
func TestKills(t *testing.T) {
	t.Parallel()
	survives(t, start(t, testbed.Config{Nodes: 3, Routers: 1, Groups: 1}), named(t, "kill")...)
}

func TestKillingEachNodeInTurnIsMasked(t *testing.T) {
	t.Parallel()
	cluster := start(t, testbed.Config{Nodes: 3, Routers: 1})
	var kills []fault
	for _, node := range cluster.Nodes {
		kills = append(kills, killOne("kill "+node.Name, func(s *scene) *testbed.Process { return s.aim(node) }))
	}
	survives(t, cluster, kills...)
}

func TestPausedLeader(t *testing.T) {
	t.Parallel()
	needsSignals(t)
	survives(t, start(t, testbed.Config{Nodes: 3, Routers: 1}), named(t, "pause")...)
}

func TestEveryNodeMoves(t *testing.T) {
	t.Parallel()
	survives(t, start(t, testbed.Config{Nodes: 3, Routers: 1}), named(t, "move")...)
}

func TestPartitions(t *testing.T) {
	t.Parallel()
	survives(t, start(t, testbed.Config{Nodes: 3, Routers: 1, Isolated: true}), named(t, "partition")...)
}

func TestLosingAZoneIsMasked(t *testing.T) {
	t.Parallel()
	survives(t, start(t, testbed.Config{Nodes: 6, Routers: 1}), fault{name: "lose a zone", masked: true, inject: func(_ context.Context, s *scene) error {
		zone := s.leaderOf(s.status.Catalog).Zone
		for _, node := range s.Nodes {
			if node.Zone == zone {
				node.Kill()
			}
		}
		return nil
	}})
}

func TestRollingRestartIsMasked(t *testing.T) {
	t.Parallel()
	needsSignals(t)
	roll := func(processes []*testbed.Process) func(context.Context, *scene) error {
		return func(ctx context.Context, s *scene) error {
			for _, p := range processes {
				if err := errors.Join(s.aim(p).Terminate(ctx), s.load.awaitCalls(ctx, routerCallers), p.Start(ctx)); err != nil {
					return err
				}
				if _, err := s.AwaitHealthy(ctx); err != nil {
					return err
				}
			}
			return nil
		}
	}
	cluster := start(t, testbed.Config{Nodes: 3, Routers: 2})
	rounds := survives(t, cluster,
		fault{name: "restart each node", masked: true, inject: roll(cluster.Nodes)},
		fault{name: "restart each router", inject: roll(cluster.Routers)})
	// The HTTP caller knows only one router. The SDK has another to go to.
	for _, seen := range rounds[1].Errors {
		if seen.Via == viaRouter {
			t.Errorf("while routers restarted: %+v", seen)
		}
	}
}
