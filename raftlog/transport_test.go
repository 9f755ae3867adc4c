package raftlog

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

func TestGroupsShareAPortAndAStore(t *testing.T) {
	t.Parallel()
	board, ids := newSwitchboard(), []string{"a", "b"}
	groups := make([][]*Replica, 3)
	for _, id := range ids {
		disk := vfs.NewMem()
		store, network := openTestStore(t, disk), NewNetwork(board.dialer(id))
		listener := board.listen(t, id, network)
		t.Cleanup(func() { must(t, listener.Close()) })
		for group := range groups {
			cfg := Config{Group: uint32(group), ID: id, Store: store, Network: network}
			cfg.Machine = openListMachine(t, disk, fmt.Sprint("/state", group))
			byHand(&cfg)
			r, err := Open(cfg)
			must(t, err)
			t.Cleanup(func() { must(t, r.Close()) })
			groups[group] = append(groups[group], r)
		}
	}
	for group, replicas := range groups {
		leader, follower := replicas[group%2], replicas[1-group%2]
		must(t, errors.Join(leader.Bootstrap([]string{leader.cfg.ID}), leader.AwaitLeading(t.Context()),
			leader.AddNonVoter(t.Context(), follower.cfg.ID), propose(t.Context(), leader, fmt.Sprint(group)),
			follower.AwaitApplied(t.Context(), leader.Status().AppliedIndex)))
		if got := follower.cfg.Machine.(*listMachine).commands(); !slices.Equal(got, []string{fmt.Sprint(group)}) {
			t.Fatalf("group %d applied %q", group, got)
		}
	}
}

func TestConnectionsForOthersAreClosed(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	for name, greet := range map[string]func(net.Conn) error{
		"another group":    func(conn net.Conn) error { return writePrefix(conn, n.cfg.Group+1, n.id) },
		"another id":       func(conn net.Conn) error { return writePrefix(conn, n.cfg.Group, "z") },
		"another protocol": func(conn net.Conn) error { _, err := io.WriteString(conn, "GET / "); return err },
	} {
		conn, err := net.Dial("tcp", n.listener.Addr().String())
		must(t, err)
		must(t, errors.Join(greet(conn), conn.SetDeadline(time.Now().Add(patience))))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%s: got %v", name, err)
		}
		must(t, conn.Close())
	}
}

func TestCloseLeavesNoConnections(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 0)
	for _, n := range c.nodes {
		must(t, n.Close())
		eventually(t, "its connections are closed", func() bool {
			n.stream.mu.Lock()
			defer n.stream.mu.Unlock()
			return len(n.stream.conns) == 0
		})
	}
}

// Raft's own CommitTimeout is half an hour here.
func TestFollowersHearOfALoneCommit(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 3, 1)
	for range 5 {
		c.converge(c.write(1))
	}
}

func TestHeartbeatIsAnsweredButChangesNothingBesideTheMainGoroutine(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 1)
	leader, follower := c.nodes[0], c.nodes[1]
	syncing, resume := follower.onSync.pause(t)
	c.write(1)
	receive(t, syncing)

	term := leader.Status().Term
	for _, claimed := range []uint64{term - 1, term, term + 1} {
		var response raft.AppendEntriesResponse
		must(t, leader.transport.AppendEntries("b", "b", &raft.AppendEntriesRequest{RPCHeader: headerFrom("a"), Term: claimed}, &response))
		if response.Term != term || response.Success != (claimed == term) || follower.Status().Term != term {
			t.Fatalf("in term %d, a heartbeat of term %d got %+v", term, claimed, response)
		}
	}
	resume()
}

func TestReplicationIsNotPipelined(t *testing.T) {
	t.Parallel()
	_, err := newCluster(t, 1, nil).nodes[0].transport.AppendEntriesPipeline("b", "b")
	wantError(t, err, raft.ErrPipelineReplicationNotSupported)
}

func TestPreVoteKeepsAnIsolatedFollowerInItsTerm(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	c.converge(c.write(1))
	follower := c.others(c.leader())[0]
	c.setIsolated(follower.id, true)
	node := follower.instance.Load().raft
	eventually(t, "it campaigns", func() bool { return node.State() == raft.Candidate })
	term := node.CurrentTerm()
	time.Sleep(3 * follower.cfg.ElectionTimeout)
	if node.CurrentTerm() != term {
		t.Fatalf("its term went from %d to %d", term, node.CurrentTerm())
	}
}

func TestCallToASilentPeerTimesOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(cfg *Config) { cfg.PeerTimeout = 50 * time.Millisecond })
	silent := c.add()
	silent.refuseWork()
	request := &raft.RequestVoteRequest{RPCHeader: headerFrom("a")}
	if receive(t, inBackground(func() error {
		return c.nodes[0].transport.RequestVote("b", "b", request, new(raft.RequestVoteResponse))
	})) == nil {
		t.Fatal("the call succeeded")
	}
}

// Each failed call would double Raft's backoff, up to 10 s.
func TestAnOutageIsOneFailure(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 1)
	leader := c.nodes[0]
	c.nodes[1].stop()
	tenure := leader.leading.Load()
	f := tenure.follower("b")
	request := f.emptyAppend()
	request.PrevLogEntry = 1
	failed := inBackground(func() error {
		return outbound{leader.transport, tenure.instance}.AppendEntries("b", "b", request, new(raft.AppendEntriesResponse))
	})
	eventually(t, "the call is held", func() bool { return f.contacted.Awaited() })
	f.noteContact(errCut)
	c.write(3)
	if len(failed) > 0 {
		t.Fatal("Raft was told of the failure during the outage")
	}
	f.noteContact(nil)
	if receive(t, failed) == nil {
		t.Fatal("the call succeeded")
	}
}

func TestAppendsAreCappedInBytes(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ entryBytes, want int }{{1, 5}, {maxAppendBytes / 2, 2}, {maxAppendBytes + 1, 1}} {
		request := &raft.AppendEntriesRequest{PrevLogEntry: 10, LeaderCommitIndex: 99}
		data := make([]byte, test.entryBytes)
		for i := range uint64(5) {
			request.Entries = append(request.Entries, &raft.Log{Index: 11 + i, Data: data})
		}
		limitAppend(request)
		if len(request.Entries) != test.want || request.LeaderCommitIndex != uint64(10+test.want) {
			t.Errorf("%+v: %d entries, committed to %d", test, len(request.Entries), request.LeaderCommitIndex)
		}
	}
}

func TestFollowerCatchesUpOnLargeEntries(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 1)
	var written []string
	for i := range 3 {
		written = append(written, strings.Repeat(fmt.Sprint(i, "-odd"), maxAppendBytes/8))
		must(t, propose(t.Context(), c.nodes[0].Replica, written[i]))
	}
	must(t, c.nodes[0].AddNonVoter(t.Context(), c.add().id))
	c.converge(written)
}

// A leader that missed a reply resends entries that the follower has compacted.
func TestFollowerAcceptsEntriesUnderItsSnapshot(t *testing.T) {
	t.Parallel()
	c := newManualCluster(t, 1, 0)
	c.configure = func(cfg *Config) { byHand(cfg); noTrailingLog(cfg) }
	leader, follower := c.nodes[0], c.add()
	must(t, leader.AddNonVoter(t.Context(), follower.id))
	c.converge(c.write(3))
	follower.checkpoint()

	f := leader.leading.Load().follower("b")
	request, entry := f.emptyAppend(), new(raft.Log)
	must(t, leader.log.GetLog(3, entry))
	request.PrevLogEntry, request.PrevLogTerm, request.Entries = 2, entry.Term, []*raft.Log{entry}
	if follower.Status().FirstIndex <= 3 || !f.call(request) {
		t.Fatalf("refused by %+v", follower.Status())
	}
}
