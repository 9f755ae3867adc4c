package routertest

import (
	"cmp"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links"
)

const anyPort = "127.0.0.1:0"

// Cluster is three nodes, or as many as were added, and a separate router in one process, on real sockets.
type Cluster struct {
	// Router has no replicas of its own, so all its requests cross the network.
	Router *router.Router
	Nodes  []*Node

	t      testing.TB
	seed   string
	config node.Config
}

// Node is one node of a Cluster. Disk, WrapDisk and Logger may be replaced while it is stopped.
type Node struct {
	Name     string
	Disk     *vfs.MemFS
	WrapDisk func(vfs.FS) vfs.FS // may be nil
	Logger   *slog.Logger        // nil logs errors to the test
	// Member and Router, the node's own, are nil while it is stopped.
	Member *node.Member
	Router *router.Router

	cluster *Cluster
	config  node.Config
}

// OpenCluster starts and initializes a cluster, with three replicas of each group.
// Every node gets config, with a disk of its own. All stop when the test ends.
func OpenCluster(t testing.TB, config node.Config, groups int) *Cluster {
	t.Helper()
	link, err := mesh.Open(mesh.Config{Gossip: anyPort, Logger: errorLog(t)})
	if err != nil {
		t.Fatal(err)
	}
	view := cluster.New("", link)
	c := &Cluster{Router: router.New(view), t: t, seed: link.GossipAddr()}
	t.Cleanup(func() {
		c.Router.Close()
		_ = link.Close()
	})
	config.Dir = DataDir
	c.config = config
	var members []cluster.Member
	for range 3 {
		members = append(members, cluster.Member{ID: c.Add().Member.ID()})
	}
	// Init cannot shorten stripes, so the layout goes to a founder directly.
	layout := cluster.Plan(members, groups, len(members))
	if config.StripeBits != 0 {
		layout.StripeBits = config.StripeBits
	}
	for _, n := range c.Nodes {
		if _, err := n.Member.Call(t.Context(), &wire.Request{Op: &wire.Request_Found{Found: layout}}); err != nil {
			t.Fatal(err)
		}
	}
	c.AwaitHealthy()
	return c
}

// Add starts another node, which holds nothing.
func (c *Cluster) Add() *Node {
	n := &Node{Name: fmt.Sprint("n", len(c.Nodes)), Disk: vfs.NewCrashableMem(), cluster: c, config: c.config}
	n.Start()
	c.t.Cleanup(n.Stop)
	c.Nodes = append(c.Nodes, n)
	return n
}

// AwaitHealthy returns once every group has a leader, and all its replicas up and caught up.
func (c *Cluster) AwaitHealthy() *api.ClusterStatus {
	c.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		status, err := c.Router.Status(c.t.Context())
		if status.GetHealthy() {
			return status
		}
		if err != nil || time.Since(start) > time.Minute {
			c.t.Fatalf("the cluster is not healthy: %v, %v", status, err)
		}
	}
}

// Start starts a stopped node, on new ports.
func (n *Node) Start() {
	n.cluster.t.Helper()
	if err := n.TryStart(); err != nil {
		n.cluster.t.Fatal(err)
	}
}

// TryStart is Start for a node that may refuse.
func (n *Node) TryStart() error {
	t := n.cluster.t
	n.config.FS, n.config.Logger = n.Disk, cmp.Or(n.Logger, errorLog(t)).With("node", n.Name)
	if n.WrapDisk != nil {
		n.config.FS = n.WrapDisk(n.Disk)
	}
	var err error
	n.Member, err = node.OpenMember(n.config, n.Name, mesh.Config{Gossip: anyPort, Peer: anyPort, Join: []string{n.cluster.seed}})
	if err != nil {
		return err
	}
	n.Router = router.New(n.Member.Cluster(), links.RunJob)
	return nil
}

// Stop stops the node, if it is running, without handing over its groups.
func (n *Node) Stop() {
	if n.Member == nil {
		return
	}
	n.Router.Close()
	if err := n.Member.Close(); err != nil {
		n.cluster.t.Error(err)
	}
	n.Member, n.Router = nil, nil
}

func errorLog(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
}
