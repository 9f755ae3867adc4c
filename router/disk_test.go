package router_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

// meteredDisk is 100 GiB, of which it claims that so many MiB are free.
type meteredDisk struct {
	vfs.FS
	freeMiB *atomic.Uint64
}

func (d meteredDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.freeMiB.Load() << 20, TotalBytes: 100 << 30}, nil
}

func awaitTrue(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("still waiting until", what)
		}
	}
}

func TestDisksThatFillMoveLeadersRefuseWritesAndRecover(t *testing.T) {
	t.Parallel()
	const roomy, short, nearlyFull, full = 5000, 900, 400, 10
	c := routertest.OpenCluster(t, node.Config{}, 2)
	free := make([]atomic.Uint64, len(c.Nodes))
	for i, n := range c.Nodes {
		free[i].Store(roomy)
		n.Stop()
		n.WrapDisk = func(disk vfs.FS) vfs.FS { return meteredDisk{disk, &free[i]} }
		n.Start()
		c.AwaitHealthy()
	}
	leads := func(name string) bool {
		status := must(c.Router.Status(t.Context()))
		return slices.ContainsFunc(append(status.Groups, status.Catalog), func(g *api.ClusterStatus_Group) bool { return g.Leader == name || g.Leader == "" })
	}
	l, leader := startLoad(t, c.Router, 2), c.AwaitHealthy().Groups[0].Leader
	first := slices.IndexFunc(c.Nodes, func(n *routertest.Node) bool { return n.Name == leader })
	free[first].Store(short)
	awaitTrue(t, "the short node leads nothing", func() bool { return !leads(leader) })

	// As a follower it goes on filling, and stops. The others serve.
	free[first].Store(full)
	if err := <-c.Nodes[first].Member.Failed(); !strings.Contains(err.Error(), "is full") {
		t.Fatalf("the node stopped with %v", err)
	}
	c.Nodes[first].Stop()
	if err := c.Nodes[first].TryStart(); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Fatalf("starting on a full disk gave %v", err)
	}
	l.awaitWrites(50)
	free[first].Store(roomy)
	c.Nodes[first].Start()
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)

	write := func(write *api.ItemWrite) error {
		_, err := c.Router.WriteItem(t.Context(), anyone, write)
		return err
	}
	attach := &api.ItemWrite{ContentId: "kept", Add: []string{"t0"}}
	must(0, write(attach))
	for i := range free {
		free[i].Store(nearlyFull)
	}
	awaitTrue(t, "writes are refused", func() bool { return write(attach) != nil })
	if err := write(attach); !problem.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), "disk is nearly full") {
		t.Errorf("a write to full disks gave %v", err)
	}
	if !must(c.Router.GetItem(t.Context(), anyone, &api.GetItem{ContentId: "kept"})).Exists {
		t.Error("an item is missing while the disks are full")
	}
	must(0, write(&api.ItemWrite{ContentId: "kept", Delete: true}))
	for i := range free {
		free[i].Store(roomy)
	}
	awaitTrue(t, "writes resume", func() bool { return write(attach) == nil })
	checkVerified(t, c)
}
