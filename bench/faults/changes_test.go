package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func TestWipeWhileAnotherNodeLags(t *testing.T) {
	t.Parallel()
	survives(t, start(t, testbed.Config{Nodes: 3, Routers: 1, Groups: 1}), named(t, "wipe-while-lagging")...)
}

// The catalog's leader is the one that drives a move. Rebalances go one way in a turn, so the way back needs a second round.
func TestAKillDuringEveryChange(t *testing.T) {
	t.Parallel()
	survivesDuring(t, start(t, testbed.Config{Nodes: 4, Routers: 1, Groups: 1}), ChangeNames(), named(t, "kill-catalog-leader", "kill-catalog-leader")...)
}

// A leader cannot reach the node that is to replace it, so that move stays half done. Then the
// leader is cut off from all, and the others must finish the move without it.
func TestMembersChangeDuringAPartition(t *testing.T) {
	t.Parallel()
	c := start(t, testbed.Config{Nodes: 4, Routers: 1, Groups: 1, Isolated: true})
	must(t, c.AwaitPreferredLeaders(t.Context()))
	survives(t, c, fault{name: "depose mid-move", masked: true, inject: func(ctx context.Context, s *scene) error {
		group, o := s.status.Groups[0], &operator{load: s.load}
		leader := s.leaderOf(group)
		spare := s.Nodes[slices.IndexFunc(s.Nodes, func(p *testbed.Process) bool { return !slices.Contains(group.Replicas, p.Name) })]
		must(t, s.Partition(only(leader), only(spare)))
		job, err := s.load.router.Rebalance(ctx, client.Drain(leader.Name))
		must(t, err)
		must(t, s.awaitStatus(ctx, "the spare node to be joining", func(groups []client.GroupStatus) bool {
			return slices.Contains(groups[0].Replicas, spare.Name)
		}))
		must(t, s.Partition(only(leader), except(s.Nodes, leader)))
		must(t, s.awaitStatus(ctx, "the group to have replaced its leader", func(groups []client.GroupStatus) bool {
			return !slices.Contains(groups[0].Replicas, leader.Name)
		}))
		return errors.Join(o.awaitJob(ctx, job.ID), s.load.awaitCalls(ctx, routerCallers), s.Heal(), o.reach(ctx, client.Undrain(leader.Name)))
	}})
}

// afterLateSteps moves slots away and back. It then joins the cluster, to send the first move's commands as a
// deposed leader would if they had been held up until now, and returns what the owner says to a read of those slots.
func afterLateSteps(t *testing.T, executable string) error {
	c := start(t, testbed.Config{Executable: executable, Nodes: 1, Groups: 1})
	ctx, cancel := context.WithTimeout(t.Context(), checkTimeout)
	defer cancel()
	link, err := mesh.Open(mesh.Config{Gossip: "127.0.0.1:0", Join: []string{c.Nodes[0].GossipAddr()}, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer func() { _ = link.Close() }()
	view, o := cluster.New("", link), &operator{load: &load{router: c.Nodes[0].Client()}}
	for i := range spreadItems {
		attach(t, c.Nodes[0], fmt.Sprint("item", i), "tag")
	}
	must(t, o.reach(ctx, client.Groups(2)))
	must(t, c.Await(ctx, func() error { return view.Refresh(ctx) }))
	away := view.Known()
	must(t, o.reach(ctx, client.Groups(1)))

	const owner = place.Catalog + 1
	slots := away.SlotsOf(owner + 1).Bytes()
	for _, state := range []wire.Step_State{wire.Step_FROZEN, wire.Step_FOREIGN} {
		_, err := view.Call(ctx, wire.Propose(owner, &wire.Command_Step{Step: &wire.Step{Slots: slots, Epoch: away.Epoch, State: state}}))
		t.Logf("a late %v: %v", state, err)
	}
	if _, err := view.Call(ctx, &wire.Request{Group: owner, Op: &wire.Request_Barrier{Barrier: &wire.Barrier{Slots: slots}}}); err != nil {
		return err
	}
	return testbed.Verify(ctx, c.Nodes[0].Client())
}

func TestLateStepsOfAMoveAreRefused(t *testing.T) {
	t.Parallel()
	must(t, afterLateSteps(t, ""))
}
