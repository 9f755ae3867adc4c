package verify_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/shard/rows"
)

func TestReplicasAgreeThroughRestartsAndLeaderChanges(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{StripeBits: 4, MemoryBytes: 4 << 20}, 2)
	defer churn(t, c.Router)()
	expectClean(t, c.Router)
	c.Nodes[0].Member.Drain(t.Context())
	c.Nodes[0].Stop()
	c.Nodes[0].Start()
	c.AwaitHealthy()

	var drained atomic.Bool
	var verifies sync.WaitGroup
	defer verifies.Wait()
	for _, r := range []*router.Router{c.Router, c.Nodes[2].Router} {
		verifies.Go(func() {
			for expectClean(t, r); !drained.Load(); {
				expectClean(t, r)
			}
		})
	}
	c.Nodes[1].Member.Drain(t.Context())
	c.Nodes[2].Member.Drain(t.Context())
	drained.Store(true)
}

func TestNamesTheReplicaThatDiffersOrIsDown(t *testing.T) {
	if testing.Short() {
		t.Skip("it verifies a cluster six times over")
	}
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 1)
	load(t, c.Router, "shop", 1, 0)
	expectClean(t, c.Router)

	// The node that goes is preferred as the leader of no group, so the index is checked on a sound replica.
	status := c.AwaitHealthy()
	var damaged *routertest.Node
	for _, n := range c.Nodes {
		if n.Name != status.Catalog.Replicas[0] && n.Name != status.Groups[0].Replicas[0] {
			damaged = n
		}
	}
	damaged.Member.Drain(t.Context())
	damaged.Stop()
	result, err := c.Router.Verify(t.Context())
	if err == nil || problem.From(err).Code != problem.Unavailable || !strings.Contains(err.Error(), "node "+damaged.Name) {
		t.Errorf("with %s down: %v, %v", damaged.Name, result, err)
	}

	editState(node.Config{FS: damaged.Disk, Dir: routertest.DataDir}, func(now state) {
		now.replace(rows.CardPage, "words", "wards")
		now.replace(catalogRows, "common", "cowman")
	})
	damaged.Start()
	c.AwaitHealthy()
	expectDetails(t, c.Router, 2,
		"The replicas of the catalog disagree on the dictionary, at log index",
		"The replicas of shard group 1 disagree on the cards of slot",
		": node "+damaged.Name+" against node ")
	expectRepair(t, c.Router, 2)
}
