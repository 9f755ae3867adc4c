package raftlog

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"
)

// byHand keeps elections from happening unless the test calls for one, so that
// a leader that is cut off goes on believing that it leads.
func byHand(cfg *Config) { cfg.ElectionTimeout = time.Hour }

// newManualCluster returns a cluster with no timeouts, led by its first node.
func newManualCluster(t *testing.T, voters, nonVoters int) *cluster {
	c := newCluster(t, 1, byHand)
	leader := c.nodes[0]
	for i := 1; i < voters+nonVoters; i++ {
		id := c.add().id
		must(t, leader.AddNonVoter(t.Context(), id))
		if i < voters {
			eventually(t, "the member is promoted", func() bool { return leader.Promote(t.Context(), id) == nil })
		}
	}
	c.converge(c.write(1))
	return c
}

// wantNoBarrier gives a barrier that must not pass some time to do so.
func wantNoBarrier(t *testing.T, n *node) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := n.Barrier(ctx); !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ErrNotLeader) {
		t.Fatalf("the barrier returned %v", err)
	}
}

func TestBarrierWritesNothingAndItsIndexReachesEveryReplica(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 1)
	leader, written := c.nodes[0], c.write(3)
	must(t, leader.Remove(t.Context(), "z")) // the log now ends in an entry without commands
	last := leader.Status().LastIndex
	index, err := leader.Barrier(t.Context())
	must(t, err)
	if status := leader.Status(); status.LastIndex != last || index != leader.machine.Applied() {
		t.Fatalf("barrier at %d with the log at %d: %+v", index, last, status)
	}
	for _, n := range c.nodes {
		must(t, n.AwaitApplied(t.Context(), index))
		if !slices.Contains(n.machine.commands(), written[2]) {
			t.Fatalf("%s is at the barrier but has only %q", n.id, n.machine.commands())
		}
	}
}

func TestBarrierWaitsForTheLeadersMachine(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 0)
	leader := c.nodes[0]
	_, resume := leader.machine.onApply.pause(t)
	done := inBackground(func() error { return propose(t.Context(), leader.Replica, "x") })
	eventually(t, "a follower shows the write", func() bool { return slices.Contains(c.nodes[1].machine.commands(), "x") })
	wantNoBarrier(t, leader)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantError(t, leader.BarrierWith(ctx, c.nodes[1].Witness()), context.DeadlineExceeded)
	resume()
	must(t, receive(t, done))
	_, err := leader.Barrier(t.Context())
	must(t, err)
}

func TestBarrierNeedsOnlyAMajority(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 0)
	c.nodes[2].stop()
	for range 20 {
		_, err := c.nodes[0].Barrier(t.Context())
		must(t, err)
	}
}

func TestBarrierIgnoresNonVoters(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 2)
	c.nodes[1].stop()
	c.nodes[2].stop()
	wantNoBarrier(t, c.nodes[0])
}

// The leader is as good as paused: it hears nothing while it is replaced, and
// then gets answers that were true when they were sent.
func TestBarrierIgnoresAnswersToEarlierRounds(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 0)
	old, heir := c.nodes[0], c.nodes[1]
	thaw := c.freezeReplies(t, old.id)
	wantNoBarrier(t, old)

	c.setIsolated(old.id, true)
	heir.campaign()
	must(t, heir.AwaitLeading(t.Context()))
	must(t, propose(t.Context(), heir.Replica, "newer"))
	if _, ok := old.Leading(); !ok {
		t.Fatal("the old leader has noticed")
	}
	time.AfterFunc(20*time.Millisecond, thaw)
	wantNoBarrier(t, old)
}

func TestLoneVotersShortcutEndsWhenItGainsAPeer(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 2, 0)
	leader := c.nodes[0]
	must(t, leader.Remove(t.Context(), "b"))
	if !leader.instance.Load().alone.Load() {
		t.Fatal("a lone voter takes the long way")
	}
	must(t, leader.AddNonVoter(t.Context(), "b"))
	eventually(t, "b is promoted", func() bool { return leader.Promote(t.Context(), "b") == nil })
	c.nodes[1].stop()
	wantNoBarrier(t, leader)
}

func TestAWitnessCountsOnlyAsAVoterOfAMajorityInTheLeadersTerm(t *testing.T) {
	t.Parallel()
	for voters, enough := range map[int]bool{3: true, 5: false} {
		c := newManualCluster(t, voters, 1)
		leader, voter := c.nodes[0], c.nodes[1].Witness()
		c.setIsolated(leader.id, true) // so that no round can stand in for the witness
		for witness, want := range map[Witness]bool{
			voter: enough, {voter.ID, voter.Term + 1}: false, {voter.ID, voter.Term - 1}: false,
			leader.Witness(): false, c.nodes[voters].Witness(): false, {"stranger", voter.Term}: false,
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			if err := leader.BarrierWith(ctx, witness); (err == nil) != want {
				t.Errorf("with %d voters and the witness %v: %v", voters, witness, err)
			}
			cancel()
		}
	}
}

func TestBarrierTurnsFromASilentVoterToAnother(t *testing.T) {
	t.Parallel()
	for silent := 1; silent <= 2; silent++ {
		c := newManualCluster(t, 3, 0)
		c.setIsolated(c.nodes[silent].id, true)
		for range 3 {
			_, err := c.nodes[0].Barrier(t.Context())
			must(t, err)
		}
	}
}
