package raftlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// load writes unique commands, never retrying one, and checks strong reads.
type load struct {
	cluster  *cluster
	replicas atomic.Pointer[[]*Replica]
	stop     func()

	mu                    sync.Mutex
	acknowledged, refused []string
}

func startLoad(c *cluster) *load {
	l := &load{cluster: c}
	l.retarget()
	ctx, cancel := context.WithCancel(c.t.Context())
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				for j, r := range *l.replicas.Load() {
					l.write(ctx, r, fmt.Sprint(writer, "/", i, "/", j))
					l.read(ctx, r)
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
	l.stop = func() {
		cancel()
		writers.Wait()
	}
	c.t.Cleanup(l.stop)
	return l
}

// retarget is called after nodes have started.
func (l *load) retarget() {
	var replicas []*Replica
	for _, n := range l.cluster.nodes {
		if n.Replica != nil {
			replicas = append(replicas, n.Replica)
		}
	}
	l.replicas.Store(&replicas)
}

func (l *load) write(ctx context.Context, r *Replica, command string) {
	err := propose(ctx, r, command)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.acknowledged = append(l.acknowledged, command)
	} else if !errors.Is(err, ErrOutcomeUnknown) {
		l.refused = append(l.refused, command)
	}
}

func (l *load) read(ctx context.Context, r *Replica) {
	before := l.acknowledgedSoFar()
	if _, err := r.Barrier(ctx); err != nil || len(before) == 0 {
		return
	}
	if latest := before[len(before)-1]; !slices.Contains(r.cfg.Machine.(*listMachine).commands(), latest) {
		l.cluster.t.Errorf("a read on %s behind a barrier missed %q", r.cfg.ID, latest)
	}
}

func (l *load) acknowledgedSoFar() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.acknowledged
}

func (l *load) awaitProgress(writes int) {
	l.cluster.t.Helper()
	l.retarget()
	goal := len(l.acknowledgedSoFar()) + writes
	eventually(l.cluster.t, "writes are acknowledged", func() bool { return len(l.acknowledgedSoFar()) >= goal })
}

// verify checks that each command was applied as its caller was told.
func (l *load) verify() {
	t := l.cluster.t
	t.Helper()
	l.stop()
	l.cluster.write(1)
	counts := l.cluster.converge(l.acknowledged)
	for _, command := range append(l.refused, l.acknowledged...) {
		if counts[command] > 1 {
			t.Fatalf("%q was applied %d times", command, counts[command])
		}
	}
	for _, command := range l.refused {
		if counts[command] > 0 {
			t.Fatalf("%q was refused, yet applied", command)
		}
	}
}

// churn makes checkpoints and snapshot transfers frequent.
func churn(cfg *Config) {
	cfg.Machine.(*listMachine).checkpointEvery.Store(25)
	cfg.TrailingLogBytes = 1
}

func TestPowerLossOnAllNodesLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for _, voters := range []int{1, 3} {
		t.Run(fmt.Sprint(voters), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, voters, churn)
			l := startLoad(c)
			for round := range 4 {
				l.awaitProgress(30 + 7*round)
				for _, n := range c.nodes {
					n.losePower()
				}
				for _, n := range c.nodes {
					n.start()
				}
			}
			l.awaitProgress(10)
			l.verify()
		})
	}
}

func TestLeadersLostUnderLoad(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, churn)
	l := startLoad(c)
	for range 2 {
		l.awaitProgress(30)
		leader := c.leader()
		c.setIsolated(leader.id, true)
		l.awaitProgress(60)
		c.setIsolated(leader.id, false)

		leader = c.leader()
		leader.losePower()
		l.awaitProgress(60)
		leader.start()

		c.onLeader(func(leader *node) error { return leader.TransferLeadership(t.Context(), "") })
	}
	l.verify()
}

func TestPowerLossMidCheckpoint(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n, written := c.nodes[0], c.write(5)
	committing, resume := n.machine.onCommit.pause(t)
	n.machine.due.Store(true)
	receive(t, committing)
	written = append(written, c.write(5)...)
	if status := n.Status(); status.SnapshotIndex != 0 || status.FirstIndex != 1 {
		t.Fatalf("the log was compacted before the checkpoint was durable: %+v", status)
	}
	n.losePower(resume)
	n.start()
	c.converge(written)
}

func TestCheckpointAheadOfTheSnapshotIsNotAppliedTwice(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n, written := c.nodes[0], c.write(5)
	must(t, n.machine.BeginCheckpoint()())
	written = append(written, c.write(2)...)
	n.losePower()
	n.start()
	c.converge(written)
	if replayed := n.machine.entries.Load(); replayed != 2 {
		t.Fatalf("replayed %d entries", replayed)
	}
}

func TestWriteIsNotAnsweredBeforeItIsSynced(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	syncing, resume := n.onSync.pause(t)
	done := inBackground(func() error { return propose(t.Context(), n.Replica, "x") })
	receive(t, syncing)
	n.losePower(resume)
	wantError(t, receive(t, done), ErrOutcomeUnknown)
}

func TestLeaderWithABadDiskStops(t *testing.T) {
	t.Parallel()
	for name, breakDisk := range map[string]func(*node){
		"hung":    func(n *node) { n.onSync.pause(n.cluster.t) },
		"failing": func(n *node) { n.onSync.set(func() error { return errors.New("input/output error") }) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, func(cfg *Config) { cfg.DiskTimeout = 2 * time.Second })
			written := c.write(2)
			leader := c.leader()
			breakDisk(leader)
			if propose(t.Context(), leader.Replica, "doomed") == nil {
				t.Fatal("a write that was not synced was acknowledged")
			}
			written = append(written, c.write(2)...)
			if receive(t, leader.fatal) == nil {
				t.Fatal("Fatal was given no error")
			}
			if leader.Close() == nil || leader.store.Close() == nil {
				t.Fatal("Close hid the failure")
			}
			c.converge(written)
		})
	}
}

func TestFailedCheckpointIsFatalAndKeepsTheLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n, written := c.nodes[0], c.write(3)
	full := errors.New("no space left on device")
	n.machine.onCommit.set(func() error { return full })
	n.machine.due.Store(true)
	wantError(t, receive(t, n.fatal), full)
	wantError(t, propose(t.Context(), n.Replica, "x"), ErrClosed)
	wantError(t, n.Close(), full)
	n.stop()
	n.start()
	c.converge(written)
}
