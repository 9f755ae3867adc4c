package router_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func TestClusterMatchesTheModelThroughEveryRouter(t *testing.T) {
	c := routertest.OpenCluster(t, node.Config{StripeBits: 10}, 3)
	// Enough items that the largest homes do not cross the network.
	tr := &trial{T: t, random: rand.New(rand.NewPCG(9, 9)), model: newModel(), items: 30_000}
	batch := 7000
	if testing.Short() {
		tr.items, batch = 4000, 900 // still several stripes
	}
	for _, r := range []*router.Router{c.Nodes[0].Router, c.Nodes[1].Router, c.Nodes[2].Router, c.Router} {
		tr.router = r
		tr.compareSearches(8) // the last writes came through another router
		for range 30 {
			tr.writeOne()
		}
		tr.writeBatch(batch)
	}
	tr.compareSearches(40)
	checkVerified(t, c)
}

func checkVerified(t *testing.T, c *routertest.Cluster) {
	t.Helper()
	c.AwaitHealthy()
	if result := must(c.Router.Verify(t.Context())); !result.Ok || result.Items == 0 {
		t.Errorf("verify: %v", result)
	}
}

// load attaches tags through the separate router, which must never see an error.
type load struct {
	writes       atomic.Int64
	stopped      atomic.Bool
	writers      sync.WaitGroup
	mu           sync.Mutex
	acknowledged map[[2]string]bool
}

func startLoad(t *testing.T, r *router.Router, writers int) *load {
	l := &load{acknowledged: map[[2]string]bool{}}
	t.Cleanup(l.stop)
	for writer := range writers {
		random := rand.New(rand.NewPCG(1, uint64(writer)))
		l.writers.Go(func() {
			for !l.stopped.Load() {
				id, tag := fmt.Sprint("item-", random.IntN(crashItems)), fmt.Sprint("t", random.IntN(crashTags))
				// The snippet makes every write a change.
				write := &api.ItemWrite{ContentId: id, Add: []string{tag}, Snippet: new(fmt.Sprint(random.Uint64()))}
				if _, err := r.WriteItem(context.Background(), anyone, write); err != nil {
					t.Error(err)
					l.stopped.Store(true)
					return
				}
				l.mu.Lock()
				l.acknowledged[[2]string{id, tag}] = true
				l.mu.Unlock()
				l.writes.Add(1)
			}
		})
	}
	return l
}

func (l *load) awaitWrites(count int64) {
	for goal := l.writes.Load() + count; l.writes.Load() < goal && !l.stopped.Load(); {
		time.Sleep(time.Millisecond)
	}
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.writers.Wait()
}

// cutPower restarts nodes from what their disks had synced, and half of the rest.
func cutPower(random *rand.Rand, nodes ...*routertest.Node) {
	crashDisks(random, nodes...)
	for _, n := range nodes {
		n.Stop()
		n.Start()
	}
}

// crashDisks takes the nodes off the network first, since a node without power answers nothing.
func crashDisks(random *rand.Rand, nodes ...*routertest.Node) {
	var leaving sync.WaitGroup
	for _, n := range nodes {
		leaving.Go(func() { _ = n.Member.Mesh.Close() })
	}
	leaving.Wait()
	for _, n := range nodes {
		n.Disk = n.Disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(2), RNG: random})
	}
}

// With so little memory and log, replicas checkpoint all the time and catch up by
// snapshot, so power also fails in the middle of both.
var cramped = node.Config{StripeBits: 4, MemoryBytes: 256 << 10, TrailingLogBytes: 1}

func TestPowerLossOnOneNodeAndThenOnAll(t *testing.T) {
	random, c := rand.New(rand.NewPCG(3, 3)), routertest.OpenCluster(t, cramped, 2)
	l := startLoad(t, c.Router, 16)
	for _, n := range c.Nodes {
		for range repeats(2, 1) {
			l.awaitWrites(100 + random.Int64N(300))
			cutPower(random, n)
		}
		c.AwaitHealthy()
	}
	for range repeats(2, 1) {
		l.awaitWrites(300)
		cutPower(random, c.Nodes...)
	}
	l.awaitWrites(100)
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)
	checkVerified(t, c)
}

func TestAbsentReplicaCatchesUpBySnapshotUnderLoad(t *testing.T) {
	c := routertest.OpenCluster(t, cramped, 2)
	l, absent := startLoad(t, c.Router, 16), c.Nodes[2]
	l.awaitWrites(200)
	absent.Stop()
	// The others drop their logs once they find it unreachable.
	for !slices.Contains(must(c.Router.Status(t.Context())).Groups[0].Behind, absent.Name) {
		l.awaitWrites(100)
	}
	for start := time.Now(); time.Since(start) < time.Second; {
		l.awaitWrites(1000)
	}
	var log bytes.Buffer
	absent.Logger = slog.New(slog.NewTextHandler(&log, nil))
	absent.Start()
	c.AwaitHealthy()
	l.stop()
	// Its own router searches its own replicas.
	checkSurvivors(t, absent.Router, l.acknowledged)
	checkVerified(t, c)
	if absent.Stop(); !strings.Contains(log.String(), "received a snapshot") {
		t.Errorf("the replica caught up without a snapshot:\n%s", &log)
	}
}

func TestWithoutAMajorityOnlyDefaultSearchesAnswer(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 2)
	survivor := c.Nodes[0].Router
	attach(t, survivor, "a", "x")
	search(t, survivor, &api.Search{Q: "x", Freshness: strong})
	c.Nodes[1].Stop()
	c.Nodes[2].Stop()

	for what, request := range map[string]func(context.Context) error{
		"a write": func(ctx context.Context) error {
			_, err := survivor.WriteItem(ctx, anyone, &api.ItemWrite{ContentId: "a", Remove: []string{"x"}})
			return err
		},
		"an item read": func(ctx context.Context) error {
			_, err := survivor.GetItem(ctx, anyone, &api.GetItem{ContentId: "a"})
			return err
		},
		"a strong search": func(ctx context.Context) error {
			_, err := survivor.Search(ctx, anyone, &api.Search{Q: "x", Freshness: strong})
			return err
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		if err := request(ctx); err == nil || problem.From(err).Code.Status() != 503 {
			t.Errorf("%s: got %v, want 503", what, err)
		}
		cancel()
	}
	if found := hitIDs(search(t, survivor, &api.Search{Q: "x"})); !slices.Equal(found, []string{"a"}) {
		t.Errorf("a default search found %v", found)
	}
	if status := must(c.Router.Status(t.Context())); status.Healthy || status.Nodes[1].State != "down" || status.Nodes[0].State != "up" {
		t.Errorf("got status %v", status)
	}
}

func TestTagOrderIsTheSameOnEveryReplicaAndAfterRestarts(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 2)
	for _, name := range []string{"pear", "apple", "fig"} {
		attach(t, c.Router, "a", name)
	}
	for _, restarted := range c.Nodes {
		restarted.Stop()
		restarted.Start()
		// An export reads the node's own replica.
		lines := export(t, restarted.Router)
		inOrder := regexp.MustCompile(`"pear".*"apple".*"fig"`).MatchString(lines)
		if got := namesOn(t, restarted.Router, "a"); got != "pear apple fig" || !inOrder {
			t.Errorf("node %s has %q, and exports %s", restarted.Name, got, lines)
		}
	}
}

// The catalog changes leader twice: when its node stops, and when that node is back.
func TestRenamesSucceedWhileTheCatalogChangesLeaders(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out two leases")
	}
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 2)
	id, preferred := tagID(t, c.Router, "first"), c.AwaitHealthy().Catalog.Replicas[0]
	returning := c.Nodes[slices.IndexFunc(c.Nodes, func(n *routertest.Node) bool { return n.Name == preferred })]
	returning.Stop()
	tagID(t, c.Router, "made by the next leader")
	returning.Start()
	for i, back := 0, false; !back; i++ {
		back = must(c.Router.Status(t.Context())).Catalog.Leader == preferred
		ctx, cancel := context.WithTimeout(t.Context(), limits.DefaultDeadline)
		if _, err := c.Router.RenameTag(ctx, anyone, &api.RenameTag{Id: id, Name: fmt.Sprint(i)}); err != nil {
			t.Error(err)
		}
		cancel()
		time.Sleep(20 * time.Millisecond)
	}
}

func TestLeadersReturnToTheirNodes(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 3)
	c.Nodes[0].Member.Drain(t.Context())
	c.Nodes[0].Stop()
	c.Nodes[0].Start()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		status, leaders := c.AwaitHealthy(), map[string]bool{}
		for _, group := range status.Groups {
			leaders[group.Leader] = true
		}
		if len(leaders) == 3 {
			break
		}
		if time.Since(start) > time.Minute {
			t.Fatalf("leaders are not spread: %v", status)
		}
	}
	_, err := c.Router.Init(t.Context(), &api.Init{})
	wantCode(t, "a second init", err, problem.AlreadyInitialized)
}
