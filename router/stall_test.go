package router_test

import (
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

// troubledDisk passes each write below a directory through a function, while it has one.
type troubledDisk struct {
	trouble atomic.Pointer[func(errorfs.Op) error]
}

func (d *troubledDisk) wrap(files vfs.FS) vfs.FS {
	return errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if trouble := d.trouble.Load(); trouble != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return (*trouble)(op)
		}
		return nil
	}))
}

// stall makes writes below dir wait, until resume is called.
func (d *troubledDisk) stall(t *testing.T, dir string) (resume func()) {
	resumed := make(chan struct{})
	d.trouble.Store(new(func(op errorfs.Op) error {
		if strings.HasPrefix(op.Path, dir) {
			<-resumed
		}
		return nil
	}))
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	return resume
}

// fill makes writes fail to the files whose path holds a text, with no warning from the disk's free space.
func (d *troubledDisk) fill(text string) {
	d.trouble.Store(new(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite && strings.Contains(op.Path, text) {
			return &fs.PathError{Op: "write", Path: op.Path, Err: syscall.ENOSPC}
		}
		return nil
	}))
}

// openTroubled returns a cluster of one shard group, and the disk of each node.
func openTroubled(t *testing.T, config node.Config) (*routertest.Cluster, map[*routertest.Node]*troubledDisk) {
	c, disks := routertest.OpenCluster(t, config, 1), map[*routertest.Node]*troubledDisk{}
	for _, n := range c.Nodes {
		disks[n] = &troubledDisk{}
		n.Stop()
		n.WrapDisk, n.Logger = disks[n].wrap, slog.New(slog.DiscardHandler)
	}
	for _, n := range c.Nodes {
		n.Start()
	}
	return c, disks
}

func followerOf(c *routertest.Cluster) *routertest.Node {
	return c.Nodes[(slices.Index(c.Nodes, leaderOf(c))+1)%len(c.Nodes)]
}

// restart starts a node that has failed, from what its disk holds.
func restart(n *routertest.Node, disk *troubledDisk) {
	n.Stop()
	n.Disk = asLeft(n.Disk)
	disk.trouble.Store(nil)
	n.Start()
}

// The load fails the test if a caller sees an error, so the leader must be replaced within a request's deadline.
func TestShortStallMovesLeadershipAndStopsNothing(t *testing.T) {
	t.Parallel()
	c, disks := openTroubled(t, node.Config{})
	l := startLoad(t, c.Router, 4)
	for _, pick := range []func(*routertest.Cluster) *routertest.Node{followerOf, leaderOf} {
		n := pick(c)
		resume := disks[n].stall(t, routertest.DataDir)
		l.awaitWrites(100)
		if must(c.Router.Status(t.Context())).Groups[0].Leader == n.Name {
			t.Error("the stalled node leads")
		}
		resume()
		if c.AwaitHealthy(); len(n.Member.Failed()) > 0 {
			t.Fatal(<-n.Member.Failed())
		}
	}
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)
	checkVerified(t, c)
}

func TestLongStallStopsTheNode(t *testing.T) {
	t.Parallel()
	config := cramped
	config.DiskTimeout = 1500 * time.Millisecond
	c, disks := openTroubled(t, config)
	l := startLoad(t, c.Router, 8)
	for dir, pick := range map[string]func(*routertest.Cluster) *routertest.Node{"data/log": leaderOf, "data/state": followerOf} {
		n := pick(c)
		disks[n].stall(t, dir)
		expectMessage(t, awaitFailure(t, n), "a write to", strings.TrimPrefix(dir, "data/"), "has hung for")
		l.awaitWrites(50)
		restart(n, disks[n])
	}
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)
	checkVerified(t, c)
}

func TestWriteThatFindsNoSpaceStopsTheNode(t *testing.T) {
	t.Parallel()
	c, disks := openTroubled(t, cramped)
	l := startLoad(t, c.Router, 8)
	for i, file := range []string{".log", ".log", "state/scratch/", "state/MANIFEST", ".sst"} {
		n := []func(*routertest.Cluster) *routertest.Node{leaderOf, followerOf}[i%2](c)
		disks[n].fill(file)
		expectMessage(t, awaitFailure(t, n), "the disk of data is full", file, "Free some space")
		l.awaitWrites(50)
		restart(n, disks[n])
	}
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)
	checkVerified(t, c)
}
