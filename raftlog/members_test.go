package raftlog

import (
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestReplicaMoveUnderLoad(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, churn)
	l := startLoad(c)
	l.awaitProgress(60)
	leaving, joining := c.leader(), c.add()
	c.onLeader(func(leader *node) error { return leader.AddNonVoter(t.Context(), joining.id) })
	c.onLeader(func(leader *node) error { return leader.Promote(t.Context(), joining.id) })
	c.onLeader(func(leader *node) error { return leader.TransferLeadership(t.Context(), joining.id) })
	c.onLeader(func(leader *node) error { return leader.Remove(t.Context(), leaving.id) })
	leaving.stop()
	l.awaitProgress(30)
	l.verify()
	status := c.leader().Status()
	if len(status.Voters) != 3 || slices.Contains(status.Voters, leaving.id) || len(status.NonVoters) > 0 || len(status.Followers) != 2 {
		t.Fatalf("%+v", status)
	}
}

func TestAVoterThatMissedAMoveElectsTheNewMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	others := c.others(c.leader())
	absent, leaving, joining := others[0], others[1], c.add()
	absent.stop()
	c.onLeader(func(leader *node) error { return leader.AddNonVoter(t.Context(), joining.id) })
	c.onLeader(func(leader *node) error { return leader.Promote(t.Context(), joining.id) })
	c.onLeader(func(leader *node) error { return leader.Remove(t.Context(), leaving.id) })
	leaving.stop()
	written := c.write(3)
	c.others(joining)[0].stop()
	absent.start()
	c.converge(append(written, c.write(3)...))
}

func TestALeaderLostWhileItRemovesAVoterIsReplaced(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 4, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	written := c.write(3)
	c.converge(written)
	leader := c.leader()
	leaving, staying := c.others(leader)[0], c.others(leader)[1:]
	stored, resumeFirst := staying[0].onSync.pause(t)
	_, resumeSecond := staying[1].onSync.pause(t)
	removal := inBackground(func() error { return leader.Remove(t.Context(), leaving.id) })
	receive(t, stored)
	time.Sleep(100 * time.Millisecond) // for the entry to reach the voter that it removes, if it is sent
	leader.halt()
	staying[0].losePower(resumeFirst)
	staying[1].losePower(resumeSecond)
	if receive(t, removal) == nil {
		t.Fatal("the removal was committed without a majority")
	}
	leader.stop()
	staying[0].start()
	staying[1].start()
	c.converge(append(written, c.write(3)...))
}

func TestOnlyAMemberThatIsCaughtUpMayVoteOrLead(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	leader, joining := c.nodes[0], c.add()
	if leader.Promote(t.Context(), joining.id) == nil || leader.Remove(t.Context(), leader.id) == nil {
		t.Fatal("promoted a stranger or removed the last voter")
	}
	_, resume := joining.onSync.pause(t)
	must(t, leader.AddNonVoter(t.Context(), joining.id))
	eventually(t, "it answers heartbeats", func() bool { return leader.Status().Followers[joining.id].Reachable })
	wantError(t, leader.Promote(t.Context(), joining.id), ErrNotCaughtUp)
	wantError(t, leader.TransferLeadership(t.Context(), ""), ErrNotCaughtUp)

	resume()
	eventually(t, "it is caught up", func() bool { return leader.Status().Followers[joining.id].CaughtUp })
	wantError(t, leader.TransferLeadership(t.Context(), joining.id), ErrNotCaughtUp)
	if status := joining.Status(); status.Leader != leader.id || status.LastContact.IsZero() || len(status.NonVoters) != 1 {
		t.Fatalf("%+v", status)
	}
}

// Transfers to a dead voter queue up in its sender. The second finds no room, and
// Raft then refuses everything until that voter returns.
func TestWatchdogFreesAStuckTransfer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	dead := c.others(c.leader())[0]
	dead.stop()
	written := c.write(1)
	var leader *node
	var stuck *instance
	eventually(t, "the watchdog restarts Raft", func() bool {
		if leader != nil && leader.instance.Load() != stuck {
			return true
		}
		leader = c.leader()
		stuck = leader.instance.Load()
		_ = stuck.await(t.Context(), func() raft.Future {
			return stuck.raft.LeadershipTransferToServer(raft.ServerID(dead.id), raft.ServerAddress(dead.id))
		})
		written = append(written, c.write(1)...)
		return false
	})
	c.converge(written)
}
