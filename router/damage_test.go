package router_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/disk/disktest"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router/routertest"
)

// asLeft returns a copy of a disk as the end of its process would leave it.
func asLeft(files *vfs.MemFS) *vfs.MemFS {
	for _, dir := range []string{"data/log/log", "data/state"} { // or deleted files would return
		must(0, disk.SyncDir(files, dir))
	}
	return files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
}

// kill stops a node with no last checkpoint.
func kill(n *routertest.Node) {
	_ = n.Member.Mesh.Close()
	n.Disk = asLeft(n.Disk)
	n.Stop()
}

func leaderOf(c *routertest.Cluster) *routertest.Node {
	name := c.AwaitHealthy().Groups[0].Leader
	return c.Nodes[slices.IndexFunc(c.Nodes, func(n *routertest.Node) bool { return n.Name == name })]
}

func expectMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q in it", err, part)
		}
	}
}

func awaitFailure(t *testing.T, n *routertest.Node) error {
	t.Helper()
	select {
	case err := <-n.Member.Failed():
		return err
	case <-time.After(time.Minute):
		t.Fatal("the node did not stop")
		return nil
	}
}

const rebuildStep = "Move data aside and start the node again"

// rebuild follows the advice. A verify then compares the checksums of all three replicas.
func rebuild(t *testing.T, c *routertest.Cluster, n *routertest.Node, acknowledged map[[2]string]bool) {
	t.Helper()
	n.Disk = vfs.NewCrashableMem()
	n.Start()
	awaitTrue(t, "the node has its replicas again", func() bool {
		return len(must(n.Member.Stats()).Replicas) == 2 && !slices.ContainsFunc(n.Member.Cluster().Known().Groups, func(g *wire.Layout_Group) bool {
			return g.Joining != "" || g.Leaving != "" || !slices.Contains(g.Replicas, n.Member.ID())
		})
	})
	checkVerified(t, c)
	checkSurvivors(t, n.Router, acknowledged)
}

// readEverything verifies until a node stops, since a table is checked as it is read. It returns
// nil if the node deletes the table instead, as one that was no longer in use.
func readEverything(t *testing.T, c *routertest.Cluster, n *routertest.Node, table string) error {
	defer n.Stop()
	ctx, cancel := context.WithCancel(t.Context())
	var verifying sync.WaitGroup
	defer verifying.Wait()
	defer cancel()
	verifying.Go(func() {
		for event.Sleep(ctx, 20*time.Millisecond) == nil {
			_, _ = c.Router.Verify(ctx)
		}
	})
	awaitTrue(t, "the node stops", func() bool {
		_, err := n.Disk.Stat(table)
		return err != nil || len(n.Member.Failed()) > 0
	})
	if len(n.Member.Failed()) == 0 {
		return nil
	}
	return <-n.Member.Failed()
}

func TestNodeWithADamagedFileDoesNotStartAndIsRebuilt(t *testing.T) {
	t.Parallel()
	random, c := rand.New(rand.NewPCG(11, 11)), routertest.OpenCluster(t, node.Config{StripeBits: 4}, 1)
	l, victim := startLoad(t, c.Router, 4), c.Nodes[2]
	l.awaitWrites(100)
	victim.Stop() // so that both databases get tables
	victim.Start()
	c.AwaitHealthy()
	l.awaitWrites(100)
	l.stop()
	checkVerified(t, c) // the other two may have taken every write so far, leaving its write-ahead log empty
	kill(victim)

	intact, kinds := victim.Disk, map[string]bool{}
	victim.Logger = slog.New(slog.DiscardHandler)
	for _, file := range disktest.Files(t, intact, routertest.DataDir) {
		size := len(disktest.Read(t, intact, file))
		if strings.HasSuffix(file, ".sst") || strings.HasSuffix(file, ".log") {
			size = 16 // further on may be a filter that nothing reads yet, or what a log held before it was reused
		}
		for _, damage := range []func(){
			func() { disktest.Flip(t, victim.Disk, file, random.IntN(8*size)) },
			func() { disktest.Truncate(t, victim.Disk, file, random.IntN(size)) },
		} {
			victim.Disk = asLeft(intact)
			damage()
			err := victim.TryStart()
			if err == nil && strings.HasSuffix(file, ".sst") {
				if err = readEverything(t, c, victim, file); err == nil {
					continue
				}
			}
			expectMessage(t, err, file+" is damaged", rebuildStep)
			kinds[strings.Trim(path.Base(file), "-0123456789")+" in "+path.Base(path.Dir(file))] = true
		}
	}
	if len(kinds) != 12 {
		t.Errorf("damage was found only in %v", kinds)
	}
	for _, lost := range []string{"data/NODE", "data/log", "data/state"} {
		victim.Disk = asLeft(intact)
		must(0, victim.Disk.RemoveAll(lost))
		expectMessage(t, victim.TryStart(), lost, "is missing", rebuildStep)
	}
	rebuild(t, c, victim, l.acknowledged)
}

// The only other node that has the last writes is down, so a vote of the damaged one would elect a leader that lacks them.
func TestNodeThatLostTheEndOfItsLogElectsNobody(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 1)
	behind, victim, complete := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	behind.Stop()
	files := disktest.Files(t, victim.Disk, "data/log/log")
	log := files[slices.IndexFunc(files, func(file string) bool { return strings.HasSuffix(file, ".log") })]
	before := len(disktest.Read(t, victim.Disk, log)) // where a record ends, so Pebble sees nothing amiss
	l := startLoad(t, c.Router, 2)
	l.awaitWrites(20)
	l.stop()
	kill(victim)
	kill(complete)
	disktest.Truncate(t, victim.Disk, log, before)
	behind.Start()
	expectMessage(t, victim.TryStart(), log+" is damaged: its end is missing", rebuildStep)
	complete.Start()
	rebuild(t, c, victim, l.acknowledged)
}

// Clients see no error.
func TestLeaderThatReadsADamagedTableStops(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, cramped, 1)
	l := startLoad(t, c.Router, 8)
	l.awaitWrites(500)
	victim, flipped := leaderOf(c), map[string]bool{}
	awaitTrue(t, "the node stops", func() bool {
		for _, file := range disktest.Files(t, victim.Disk, "data/state") {
			if strings.HasSuffix(file, ".sst") && !flipped[file] {
				flipped[file] = true
				disktest.Flip(t, victim.Disk, file, 9)
			}
		}
		return len(victim.Member.Failed()) > 0
	})
	expectMessage(t, awaitFailure(t, victim), "data/state/", ".sst is damaged", rebuildStep)
	l.awaitWrites(50) // it has not left yet
	if _, err := victim.Router.GetItem(t.Context(), anyone, &api.GetItem{ContentId: "item-1"}); err != nil {
		t.Errorf("its own router did not turn to the others: %v", err)
	}
	victim.Stop()
	victim.Disk = asLeft(victim.Disk)
	expectMessage(t, victim.TryStart(), "data/DAMAGED records that data/state/", rebuildStep)
	l.stop()
	rebuild(t, c, victim, l.acknowledged)
}
