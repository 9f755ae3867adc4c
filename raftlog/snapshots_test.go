package raftlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func noTrailingLog(cfg *Config) { cfg.TrailingLogBytes = 1 }

// leaveBehind stops a follower, and compacts the log that it would need.
func leaveBehind(c *cluster) (behind *node, written []string) {
	written = c.write(3)
	c.converge(written)
	behind = c.others(c.leader())[0]
	behind.stop()
	return behind, append(written, c.writeAndCompact(3)...)
}

func (c *cluster) writeAndCompact(count int) []string {
	written := c.write(count)
	c.converge(written)
	for _, n := range c.running() {
		applied := n.machine.Applied()
		eventually(c.t, "the log is compacted", func() bool {
			n.checkpoint()
			first := n.Status().FirstIndex
			return first == 0 || first >= applied
		})
	}
	return written
}

func wantNoSpools(t *testing.T, c *cluster) {
	t.Helper()
	for _, n := range c.running() {
		eventually(t, "the spools are deleted", func() bool {
			names, err := n.disk.List(n.store.spoolDir)
			return err == nil && len(names) == 0
		})
	}
}

func TestSnapshotIsExportedOnlyForAFollowerThatIsBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, noTrailingLog)
	behind, written := leaveBehind(c)
	for _, n := range c.running() {
		if exports := n.machine.exports.Load(); exports > 0 {
			t.Fatalf("%s exported %d times", n.id, exports)
		}
	}
	behind.start()
	c.converge(append(written, c.write(1)...))
	if behind.machine.restores.Load() == 0 {
		t.Fatal("the follower caught up without a snapshot")
	}
	wantNoSpools(t, c)
}

func TestShortAbsenceNeedsNoSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	behind := c.others(c.leader())[0]
	behind.stop()
	written := c.write(3)
	c.leader().checkpoint()
	behind.start()
	c.converge(written)
	if behind.machine.restores.Load() > 0 {
		t.Fatal("the follower was sent a snapshot")
	}
}

func TestPowerLossWhileRestoringASnapshot(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]func(*listMachine) *hook{
		"before": func(m *listMachine) *hook { return &m.onRestore },
		"after":  func(m *listMachine) *hook { return &m.onRestored },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, noTrailingLog)
			behind, written := leaveBehind(c)
			interruptRestore(behind, step)

			c.setIsolated(behind.id, true)
			behind.start()
			if got := behind.machine.commands(); len(got) < len(written) || behind.machine.restores.Load() != 1 {
				t.Fatalf("Open left the machine with %q", got)
			}
			c.setIsolated(behind.id, false)
			c.converge(append(written, c.write(1)...))
			wantNoSpools(t, c)
		})
	}
}

// startPaused starts a node whose machine will block at step.
func startPaused(n *node, step func(*listMachine) *hook) (resume func()) {
	c := n.cluster
	var reached <-chan struct{}
	configure := c.configure
	c.configure = func(cfg *Config) {
		configure(cfg)
		reached, resume = step(n.machine).pause(c.t)
	}
	n.start()
	c.configure = configure
	receive(c.t, reached)
	return resume
}

func interruptRestore(n *node, step func(*listMachine) *hook) { n.losePower(startPaused(n, step)) }

func TestDamagedSpoolIsNotRestored(t *testing.T) {
	t.Parallel()
	behind, _ := leaveBehind(newCluster(t, 3, noTrailingLog))
	interruptRestore(behind, func(m *listMachine) *hook { return &m.onRestore })
	names, err := behind.disk.List("/raft/snapshots")
	must(t, err)
	file, err := behind.disk.OpenReadWrite("/raft/snapshots/"+names[0], "")
	must(t, err)
	_, err = file.WriteAt([]byte("damage"), 20)
	must(t, errors.Join(err, file.Close()))
	wantError(t, behind.tryStart(), errDamagedSnapshot)
	if behind.machine.restores.Load() > 0 {
		t.Fatal("the machine was given damaged data")
	}
}

func TestLogOutlastsASlowTransfer(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 0)
	leader := c.nodes[0]
	leader.checkpoint()
	leader.stop()
	c.configure = func(cfg *Config) { byHand(cfg); noTrailingLog(cfg) }
	leader.start()
	c.leader()

	joiner := c.add()
	restoring, resume := joiner.machine.onRestore.pause(t)
	must(t, leader.AddNonVoter(t.Context(), joiner.id))
	receive(t, restoring)
	var written []string
	for range 3 {
		written = append(written, c.write(5)...)
		leader.checkpoint()
	}
	resume()
	c.converge(written)
	if restores := joiner.machine.restores.Load(); restores != 1 {
		t.Fatalf("the follower needed %d snapshots", restores)
	}
}

func TestFollowerWhoseDivergentLogRunsPastTheSnapshotRecovers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, noTrailingLog)
	written := c.write(2)
	c.converge(written)
	var old *node
	eventually(t, "a deposed leader has a long log", func() bool {
		if old != nil {
			c.setIsolated(old.id, false)
		}
		old = c.leader()
		c.setIsolated(old.id, true)
		node, last := old.instance.Load().raft, old.Status().LastIndex
		var future raft.Future
		for range 100 {
			future = node.Apply(packCommands([][]byte{[]byte("divergent")}), 0)
		}
		return future.Error() != nil && old.Status().LastIndex > last+50
	})
	written = append(written, c.writeAndCompact(3)...)

	c.setIsolated(old.id, false)
	c.converge(append(written, c.write(3)...))
	if restores := old.machine.restores.Load(); restores != 1 {
		t.Fatalf("the follower restored %d snapshots", restores)
	}
}

// sendSnapshot plays a leader, from the socket of another node.
func sendSnapshot(from, to *node, index, term uint64, size int64, data io.Reader) (bool, error) {
	request := &raft.InstallSnapshotRequest{
		RPCHeader: headerFrom(from.id), SnapshotVersion: raft.SnapshotVersionMax, Term: from.Status().Term,
		LastLogIndex: index, LastLogTerm: term, Size: size,
		Configuration: raft.EncodeConfiguration(raft.Configuration{Servers: from.instance.Load().members()}),
	}
	var response raft.InstallSnapshotResponse
	err := from.transport.InstallSnapshot(raft.ServerID(to.id), raft.ServerAddress(to.id), request, &response, data)
	return response.Success, err
}

func TestDamagedOrRedundantSnapshotChangesNothing(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 2, 0)
	leader, follower := c.nodes[0], c.nodes[1]
	written, junk := c.write(3), make([]byte, 100)
	status := leader.Status()
	if ok, err := sendSnapshot(leader, follower, status.LastIndex+9, status.Term, 100, bytes.NewReader(junk)); ok || err == nil {
		t.Fatal("a snapshot with a wrong checksum was accepted")
	}
	if ok, err := sendSnapshot(leader, follower, status.LastIndex-2, status.Term, 100, bytes.NewReader(junk)); !ok || err != nil {
		t.Fatalf("a snapshot that the log covers was refused: %v", err)
	}
	if got := follower.Status(); got.FirstIndex != 1 || got.LastIndex != status.LastIndex || follower.machine.restores.Load() > 0 {
		t.Fatalf("the follower changed: %+v", got)
	}
	c.converge(written)
	wantNoSpools(t, c)
}

func TestFollowerGivesUpOnAStalledTransfer(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 0)
	c.configure = func(cfg *Config) { byHand(cfg); cfg.PeerTimeout = 100 * time.Millisecond }
	leader, follower := c.nodes[0], c.add()
	stalled, unblock := io.Pipe()
	context.AfterFunc(t.Context(), func() { _ = unblock.Close() })
	go func() { _, _ = sendSnapshot(leader, follower, 99, 2, 1<<30, stalled) }()
	_, err := unblock.Write(make([]byte, 1<<20))
	must(t, err)
	eventually(t, "the transfer has begun", func() bool { return follower.store.spoolsCreated.Load() > 0 })
	wantNoSpools(t, c)
}
