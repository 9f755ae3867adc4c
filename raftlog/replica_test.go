package raftlog

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func withoutNetwork(cfg *Config) {
	cfg.Network = nil
	cfg.ElectionTimeout = time.Hour // so only an immediate campaign elects it
}

func TestLoneVoterLeadsWithoutWaitingAndReplaysNothingAfterClose(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withoutNetwork)
	n := c.nodes[0]
	written := c.write(10)
	index, err := n.Barrier(t.Context())
	must(t, err)
	if index != n.machine.Applied() || n.Leader() != n.id {
		t.Fatalf("barrier at %d with leader %q; the machine is at %d", index, n.Leader(), n.machine.Applied())
	}

	n.stop()
	n.start()
	must(t, n.AwaitLeading(t.Context()))
	if replayed := n.machine.entries.Load(); replayed != 0 || !slices.Equal(n.machine.commands(), written) {
		t.Fatalf("replayed %d entries to get %q", replayed, n.machine.commands())
	}
	if status := n.Status(); status.FirstIndex < index {
		t.Fatalf("a lone voter kept log behind its snapshot: %+v", status)
	}
	wantError(t, n.Bootstrap([]string{n.id}), ErrBootstrapped)
	c.converge(append(written, c.write(1)...))
}

func TestOpenNeverBootstraps(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, withoutNetwork).add()
	wantError(t, propose(t.Context(), n.Replica, "x"), ErrNotLeader)
	_, err := n.Barrier(t.Context())
	wantError(t, err, ErrNotLeader)
	for _, voters := range [][]string{nil, {""}, {"z"}, {n.id, "z"}, {n.id, n.id}} {
		if n.Bootstrap(voters) == nil {
			t.Fatalf("bootstrapped with %q", voters)
		}
	}
	if groups, err := n.store.Groups(); err != nil || len(groups) > 0 {
		t.Fatalf("groups %v, error %v", groups, err)
	}
}

func TestLeadingWaitsForEarlierTerms(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n := c.nodes[0]
	written := c.write(3)
	n.losePower()
	var replaying <-chan struct{}
	var resume func()
	c.configure = func(*Config) { replaying, resume = n.machine.onApply.pause(t) }
	n.start()

	receive(t, replaying)
	changed := n.LeadershipChanged()
	if _, ok := n.Leading(); ok {
		t.Fatal("leading before the log is replayed")
	}
	_, err := n.Barrier(t.Context())
	wantError(t, err, ErrNotLeader)
	resume()
	receive(t, changed)
	if _, ok := n.Leading(); !ok || !slices.Equal(n.machine.commands(), written) {
		t.Fatalf("leading is %v with commands %q", ok, n.machine.commands())
	}
}

func TestClosedReplicaRefuses(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	changed := n.LeadershipChanged()
	must(t, errors.Join(n.Close(), n.Close()))
	receive(t, changed)
	_, err := n.Barrier(t.Context())
	for _, err := range []error{
		err, propose(t.Context(), n.Replica, "x"), n.AwaitLeading(t.Context()),
		n.AwaitApplied(t.Context(), 99), n.AddNonVoter(t.Context(), "b"), n.Bootstrap([]string{"a"}),
	} {
		wantError(t, err, ErrClosed)
	}
}

// Raft never answers an entry that is queued for the machine when it shuts down.
func TestCallersAreAnsweredWhenRaftShutsDown(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	applying, _ := n.machine.onApply.pause(t)
	proposal := inBackground(func() error { return propose(t.Context(), n.Replica, "x") })
	receive(t, applying)
	last := n.Status().LastIndex
	change := inBackground(func() error { return n.AddNonVoter(t.Context(), "b") })
	eventually(t, "the change is in the log", func() bool { return n.Status().LastIndex > last })
	n.halt()
	wantError(t, receive(t, proposal), ErrOutcomeUnknown)
	wantError(t, receive(t, change), ErrOutcomeUnknown)
}

func TestOpenRefusesStateThatIsBehindTheSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n := c.nodes[0]
	c.write(3)
	n.stop()
	must(t, n.disk.Remove("/state"))
	if err := n.tryStart(); err == nil || !strings.Contains(err.Error(), "data has been lost") {
		t.Fatalf("got %v", err)
	}
}

func TestLongLogForcesACheckpoint(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(cfg *Config) { cfg.CheckpointLogBytes = 10 * entryOverheadBytes })
	c.write(20)
	eventually(t, "the log is compacted", func() bool { return c.nodes[0].Status().SnapshotIndex > 0 })
}

func TestThreeReplicasSurviveTheLossOfEachLeader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	written := c.write(5)
	for range 3 {
		leader := c.leader()
		leader.losePower()
		written = append(written, c.write(5)...)
		leader.start()
		c.converge(written)
	}
}
