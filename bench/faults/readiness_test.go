package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
)

// With one replica each, the catalog and the two shard groups are on a node apiece.
func TestRouterIsReadyWhileAnyGroupServes(t *testing.T) {
	cluster, ctx := prepare(t, testbed.Config{Nodes: 3, Routers: 1}), t.Context()
	must(t, cluster.Start(ctx))
	router := cluster.Routers[0]
	var status client.ClusterStatus
	must(t, cluster.Await(ctx, func() (err error) {
		if status, err = router.Client().Cluster(ctx); err == nil && len(status.Nodes) < len(cluster.Nodes) {
			err = fmt.Errorf("only %d nodes have joined", len(status.Nodes))
		}
		return err
	}))
	status, err := router.Client().Init(ctx, 2, 1)
	must(t, err)
	awaitStatus := func(want int) {
		t.Helper()
		must(t, cluster.Await(ctx, func() error {
			response, err := http.Get("http://" + router.Addr() + "/readyz")
			if err != nil {
				return err
			}
			if _ = response.Body.Close(); response.StatusCode != want {
				return fmt.Errorf("/readyz answered %s, want %d", response.Status, want)
			}
			return nil
		}))
	}
	awaitStatus(http.StatusOK)
	for i, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		holder := status.Groups[i].Replicas[0]
		if holder == status.Catalog.Replicas[0] {
			t.Fatalf("%s holds the catalog too", holder)
		}
		for _, node := range cluster.Nodes {
			if node.Name == holder {
				node.Kill()
			}
		}
		awaitStatus(want)
	}
}
