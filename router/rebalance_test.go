package router_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/node/hot"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

func startRebalance(t *testing.T, r *router.Router, request *api.Rebalance) *api.Job {
	t.Helper()
	job, _, err := r.Rebalance(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// during calls work again and again until a job ends, and returns its state.
func during(t *testing.T, r *router.Router, job *api.Job, work func()) string {
	t.Helper()
	for began := time.Now(); job.State == "running"; job = must(r.GetJob(t.Context(), job.Id)) {
		if work(); time.Since(began) > 2*time.Minute {
			t.Fatalf("the job does not end: %v", job)
		}
	}
	return job.State
}

func countUp(t *testing.T, r *router.Router) int {
	return len(slices.DeleteFunc(must(r.Status(t.Context())).Nodes, func(n *api.ClusterStatus_Node) bool { return n.State != "up" }))
}

func pause() { time.Sleep(10 * time.Millisecond) }

// rebalance compares the cluster with the model for as long as the job takes.
func (tr *trial) rebalance(request *api.Rebalance) {
	tr.Helper()
	state := during(tr.T, tr.router, startRebalance(tr.T, tr.router, request), func() {
		for range 10 {
			tr.writeOne()
		}
		tr.writeBatch(20)
		tr.compareSearches(2)
	})
	if state != "done" {
		tr.Fatalf("%v: the job is %s", request, state)
	}
}

func checkShape(t *testing.T, c *routertest.Cluster, groups int, nodes ...string) {
	t.Helper()
	status, held := c.AwaitHealthy(), map[string]int{}
	for _, group := range append(status.Groups, status.Catalog) {
		if share := place.Slots / uint32(groups); len(group.Replicas) != 3 || group != status.Catalog && group.Slots != share && group.Slots != share+1 {
			t.Errorf("of %d groups: %v", groups, group)
		}
		for _, name := range group.Replicas {
			held[name]++
		}
	}
	if len(status.Groups) != groups || len(held) != len(nodes) || slices.ContainsFunc(nodes, func(name string) bool { return held[name] == 0 }) {
		t.Errorf("%d groups on %v, want %d on %v", len(status.Groups), held, groups, nodes)
	}
}

func TestGrowingAndShrinkingIsInvisible(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it moves 350 slots among 27 replicas")
	}
	c := routertest.OpenCluster(t, node.Config{StripeBits: 4, Split: hot.Thresholds{Items: 150, LookEvery: 50 * time.Millisecond}}, 3)
	tr := &trial{T: t, random: rand.New(rand.NewPCG(5, 5)), model: newModel(), items: 1500, router: c.Router, caller: router.Caller{Namespace: "model"}}
	tr.writeBatch(1500)
	l := startLoad(t, c.Router, 2)
	c.Add()
	c.Add()
	for countUp(t, c.Router) < 5 {
		pause()
	}
	tr.rebalance(&api.Rebalance{})
	checkShape(t, c, 3, "n0", "n1", "n2", "n3", "n4")
	tr.rebalance(&api.Rebalance{Groups: new(int64(8))})
	checkShape(t, c, 8, "n0", "n1", "n2", "n3", "n4")
	tr.rebalance(&api.Rebalance{Groups: new(int64(2))})
	tr.rebalance(&api.Rebalance{Action: api.Rebalance_REMOVE, Node: "n0"})
	tr.rebalance(&api.Rebalance{Action: api.Rebalance_DRAIN, Node: "n1"})
	checkShape(t, c, 2, "n2", "n3", "n4")
	_, _, err := c.Router.Rebalance(t.Context(), &api.Rebalance{Action: api.Rebalance_DRAIN, Node: "n2"})
	wantCode(t, "draining one of the last three", err, problem.CannotRebalance)

	var states []string
	for _, n := range c.AwaitHealthy().Nodes {
		states = append(states, n.Id+" "+n.State)
	}
	if want := []string{"n1 drained", "n2 up", "n3 up", "n4 up"}; !slices.Equal(states, want) {
		t.Errorf("the nodes are %q, want %q", states, want)
	}
	l.stop()
	checkSurvivors(t, c.Router, l.acknowledged)
	tr.compareItems()
	tr.compareSearches(20)
	checkVerified(t, c)
}

func TestDryRunListsMovesAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := routertest.New(t)
	for i := range 200 {
		attach(t, r, fmt.Sprint("item-", i), "a")
	}
	_, plan, err := r.Rebalance(t.Context(), &api.Rebalance{Groups: new(int64(4)), DryRun: true})
	var slots uint32
	for _, move := range plan.GetMoves() {
		if slots += move.Slots; move.Kind != "slots" || move.Group > 2 || move.ToGroup < 3 || move.Bytes == 0 {
			t.Errorf("unexpected move %v", move)
		}
	}
	if status := must(r.Status(t.Context())); err != nil || slots != place.Slots/2 || len(status.Groups) != 2 || status.JobsRunning != 0 {
		t.Errorf("%d slots would move, with error %v; the cluster is %v", slots, err, status)
	}
}

func TestCancelledRebalanceUndoesItsMove(t *testing.T) {
	t.Parallel()
	reached, proceed := make(chan struct{}), make(chan struct{})
	var copies atomic.Int32
	r, _ := routertest.Open(t, node.Config{FS: vfs.NewMem(), StripeBits: 2, Reached: func(step string) {
		if step == "receive" && copies.Add(1) == 2 {
			close(reached)
			<-proceed
		}
	}}, 2)
	tr := &trial{T: t, random: rand.New(rand.NewPCG(6, 6)), model: newModel(), items: 500, router: r}
	tr.writeBatch(500)
	job := startRebalance(t, r, &api.Rebalance{Groups: new(int64(1))})
	<-reached
	if job = must(r.CancelJob(t.Context(), job.Id)); job.State != "cancelled" {
		t.Errorf("the job is %v", job)
	}
	close(proceed)
	// A job that has nothing to move ends once the one before it is tidied up.
	during(t, r, startRebalance(t, r, &api.Rebalance{Action: api.Rebalance_UNDRAIN, Node: "(dev)"}), pause)
	if groups := must(r.Status(t.Context())).Groups; len(groups) != 2 || groups[1].Slots != place.Slots/2-8 {
		t.Errorf("after one move of 8 slots, the groups are %v", groups)
	}
	tr.compareItems()
	tr.compareSearches(20)
}

// The power fails on every node, just before each step of a move in turn.
func TestMovesSurviveACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it restarts the cluster ten times")
	}
	var wanted atomic.Pointer[string]
	reached, proceed := make(chan struct{}), make(chan struct{})
	c := routertest.OpenCluster(t, node.Config{StripeBits: 3, Reached: func(step string) {
		if at := wanted.Load(); at != nil && *at == step && wanted.CompareAndSwap(at, nil) {
			reached <- struct{}{}
			<-proceed
		}
	}}, 2)
	random := rand.New(rand.NewPCG(7, 7))
	tr := &trial{T: t, random: random, model: newModel(), items: 600, router: c.Router}
	tr.writeBatch(600)
	c.Add()
	crashAtEach := func(request *api.Rebalance, steps ...string) {
		wanted.Store(&steps[0])
		job := startRebalance(t, c.Router, request)
		for i := range steps {
			<-reached
			crashDisks(random, c.Nodes...)
			proceed <- struct{}{}
			for _, n := range c.Nodes {
				n.Stop()
			}
			if i+1 < len(steps) {
				wanted.Store(&steps[i+1])
			}
			for _, n := range c.Nodes {
				n.Start()
			}
		}
		if state := during(t, c.Router, job, func() { tr.writeBatch(20); tr.compareSearches(1) }); state != "done" {
			t.Fatalf("the job is %s", state)
		}
		tr.compareItems()
		checkVerified(t, c)
	}
	for countUp(t, c.Router) < 4 {
		pause()
	}
	crashAtEach(&api.Rebalance{Action: api.Rebalance_DRAIN, Node: "n0"}, "reconcile", "settle")
	crashAtEach(&api.Rebalance{Groups: new(int64(3))}, "form", "receive", "copy", "freeze", "commit", "activate", "drop", "finish")
	checkShape(t, c, 3, "n1", "n2", "n3")
}

func TestWipedAndDeadNodesAreRebuilt(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{StripeBits: 3, DeadAfter: 2 * time.Second}, 2)
	tr := &trial{T: t, random: rand.New(rand.NewPCG(8, 8)), model: newModel(), items: 400, router: c.Router}
	tr.writeBatch(400)

	// One node lags while another is wiped, so only n0 has the last writes. The two must not outvote it.
	lagging, wiped := c.Nodes[1], c.Nodes[2]
	lagging.Stop()
	tr.writeBatch(200)
	c.Nodes[0].Stop()
	wiped.Stop()
	wiped.Disk = vfs.NewCrashableMem()
	wiped.Start()
	lagging.Start()
	for range 8 { // several election timeouts
		time.Sleep(200 * time.Millisecond)
		for _, n := range []*routertest.Node{wiped, lagging} {
			for group, replica := range must(n.Member.Stats()).Replicas {
				if replica.Raft.Leading || n == wiped {
					t.Fatalf("%s has a part in group %d: %+v", n.Name, group, replica.Raft)
				}
			}
		}
	}
	c.Nodes[0].Start()
	checkShape(t, c, 2, "n0", "n1", "n2")
	tr.compareItems()

	c.Add()
	lagging.Stop()
	checkShape(t, c, 2, "n0", "n2", "n3")
	tr.rebalance(&api.Rebalance{Action: api.Rebalance_REMOVE, Node: "n1"})
	err := lagging.TryStart()
	if err == nil {
		err = <-lagging.Member.Failed()
	}
	if !strings.Contains(err.Error(), "node n1 was removed from its cluster") {
		t.Errorf("the removed node stopped with: %v", err)
	}
	lagging.Stop()
	tr.compareItems()
	tr.compareSearches(10)
	checkVerified(t, c)
}

func TestADrainedNodeReturnsUnlessItWasRemovedMeanwhile(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 1)
	spare := c.Add()
	for len(must(c.Router.Status(t.Context())).Nodes) < 4 || spare.Member.Cluster().Known() == nil {
		pause()
	}
	run := func(action api.Rebalance_Action) {
		if state := during(t, c.Router, startRebalance(t, c.Router, &api.Rebalance{Action: action, Node: spare.Name}), pause); state != "done" {
			t.Fatalf("%v: the job is %s", action, state)
		}
	}
	run(api.Rebalance_DRAIN)
	spare.Stop()
	spare.Start()
	if err := spare.Router.Ready(t.Context()); err != nil || len(spare.Member.Failed()) > 0 {
		t.Fatalf("the drained node does not route: %v", err)
	}
	spare.Stop()
	run(api.Rebalance_REMOVE)
	spare.Start()
	select {
	case err := <-spare.Member.Failed():
		if !strings.Contains(err.Error(), "was removed") {
			t.Errorf("the removed node stopped with: %v", err)
		}
	case <-time.After(time.Minute):
		t.Error("the removed node runs on")
	}
}
