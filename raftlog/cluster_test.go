package raftlog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

// patience bounds every wait. It is reached only by a test that fails.
const patience = 20 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t testing.TB, ch <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(patience):
		t.Fatal("gave up waiting on a channel")
	}
	return value
}

func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// cluster is one group whose nodes have crashable disks and loopback sockets.
type cluster struct {
	*switchboard
	t         testing.TB
	configure func(*Config)
	nodes     []*node
	written   int
}

type node struct {
	*Replica
	cluster  *cluster
	id       string
	disk     *vfs.MemFS
	onSync   *hook
	store    *Store
	machine  *listMachine
	listener net.Listener
	fatal    chan error
}

// newCluster starts and bootstraps voters named a, b, c and so on.
func newCluster(t testing.TB, voters int, configure func(*Config)) *cluster {
	c := &cluster{switchboard: newSwitchboard(), t: t, configure: configure}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			n.stop()
		}
	})
	var ids []string
	for range voters {
		ids = append(ids, c.add().id)
	}
	must(t, c.nodes[0].Bootstrap(ids))
	c.leader()
	return c
}

// add starts a node with an empty disk.
func (c *cluster) add() *node {
	n := &node{cluster: c, id: string(rune('a' + len(c.nodes))), disk: vfs.NewCrashableMem()}
	c.nodes = append(c.nodes, n)
	n.start()
	return n
}

func (n *node) start() {
	n.cluster.t.Helper()
	must(n.cluster.t, n.tryStart())
}

// tryStart opens the node's disk, and listens on a new port.
func (n *node) tryStart() (err error) {
	c, onSync, fatal := n.cluster, new(hook), make(chan error, 1)
	n.onSync, n.fatal = onSync, fatal
	fs := errorfs.Wrap(n.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			return onSync.run()
		}
		return nil
	}))
	n.store, err = OpenStore(fs, "/raft", nil)
	must(c.t, err)
	n.machine = openListMachine(c.t, n.disk, "/state")
	network := NewNetwork(c.dialer(n.id))
	n.listener = c.listen(c.t, n.id, network)
	cfg := Config{
		Group: 7, ID: n.id, Store: n.store, Machine: n.machine, Network: network,
		Fatal:           func(err error) { fatal <- err },
		ElectionTimeout: 200 * time.Millisecond,
	}
	if c.configure != nil {
		c.configure(&cfg)
	}
	if n.Replica, err = Open(cfg); err != nil {
		return errors.Join(err, n.listener.Close(), n.store.Close())
	}
	return nil
}

// stop ignores errors, since tests break disks and machines on purpose.
func (n *node) stop() {
	if n.Replica != nil {
		_, _, _ = n.listener.Close(), n.Close(), n.store.Close()
		n.Replica = nil
	}
}

// losePower stops the node, and leaves it only what it had synced when it fell
// silent. It calls unblock in between, to free whatever the test has paused.
func (n *node) losePower(unblock ...func()) {
	n.halt()
	disk := n.disk.CrashClone(vfs.CrashCloneCfg{})
	for _, resume := range unblock {
		resume()
	}
	n.stop()
	n.disk = disk
}

// checkpoint returns once a snapshot covers everything the node has applied.
func (n *node) checkpoint() {
	applied := n.machine.Applied()
	eventually(n.cluster.t, "a checkpoint is taken", func() bool {
		n.snapshot(n.instance.Load())
		return n.Status().SnapshotIndex >= applied
	})
}

// campaign starts an election, as a leadership transfer would.
func (n *node) campaign() {
	request := &raft.TimeoutNowRequest{RPCHeader: headerFrom(n.id)}
	n.instance.Load().rpcs <- raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)}
}

func headerFrom(id string) raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: []byte(id)}
}

// running lists the nodes that are up and not cut off.
func (c *cluster) running() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool {
		return n.Replica == nil || isClosed(n.stopping) || c.isIsolated(n.id)
	})
}

func (c *cluster) leader() (leader *node) {
	c.t.Helper()
	eventually(c.t, "there is a leader", func() bool {
		for _, leader = range c.running() {
			if _, err := leader.Barrier(c.t.Context()); err == nil {
				return true
			}
		}
		return false
	})
	return leader
}

func (c *cluster) others(n *node) []*node {
	return slices.DeleteFunc(c.running(), func(other *node) bool { return other == n })
}

// onLeader repeats do until it succeeds: a busy machine can cause an election.
func (c *cluster) onLeader(do func(leader *node) error) {
	c.t.Helper()
	eventually(c.t, "a leader accepts the request", func() bool { return do(c.leader()) == nil })
}

// write commits count new commands, each in its own entry, and returns them.
func (c *cluster) write(count int) (commands []string) {
	c.t.Helper()
	for range count {
		c.written++
		command := fmt.Sprint("write ", c.written)
		c.onLeader(func(leader *node) error { return propose(c.t.Context(), leader.Replica, command) })
		commands = append(commands, command)
	}
	return commands
}

func propose(ctx context.Context, r *Replica, command string) error {
	result, err := r.Propose(ctx, []byte(command))
	if err == nil && result != command {
		panic(fmt.Sprintf("command %.20q got the result of %.20q", command, result))
	}
	return err
}

// converge waits until all running nodes have the same commands, checks that the
// acknowledged ones are among them, and returns how often each was applied.
func (c *cluster) converge(acknowledged []string) map[string]int {
	c.t.Helper()
	var commands []string
	eventually(c.t, "the replicas are equal", func() bool {
		commands = c.leader().machine.commands()
		return !slices.ContainsFunc(c.running(), func(n *node) bool { return !slices.Equal(n.machine.commands(), commands) })
	})
	counts := map[string]int{}
	for _, command := range commands {
		counts[command]++
	}
	for _, command := range acknowledged {
		if counts[command] == 0 {
			c.t.Fatalf("acknowledged command %.20q is lost", command)
		}
	}
	return counts
}
