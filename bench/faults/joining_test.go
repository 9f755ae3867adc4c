package faults

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/bench/testbed"
)

func TestARouterMayStartBeforeTheNodes(t *testing.T) {
	t.Parallel()
	cluster := prepare(t, testbed.Config{Nodes: 3, Routers: 1})
	router := cluster.Routers[0]
	must(t, router.Start(t.Context()))
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		if got, err := statusOf(t.Context(), cluster, router, http.MethodGet, path, ""); got != want {
			t.Errorf("%s with no nodes: got %d, %v; want %d", path, got, err, want)
		}
	}
	must(t, cluster.Start(t.Context()))
	must(t, cluster.Init(t.Context()))
	attach(t, router, "item", "tag")
	hasEverywhere(t, cluster, "item", "tag")
}

func TestStrangersCannotJoin(t *testing.T) {
	t.Parallel()
	ctx, secret := t.Context(), rand.Text()
	cluster := start(t, testbed.Config{Nodes: 3, Routers: 1, Secret: secret})
	attach(t, cluster.Routers[0], "item", "ours")
	var seeds []string
	for _, p := range cluster.Processes() {
		seeds = append(seeds, p.GossipAddr())
	}
	outsider := func(name, secret string) (*testbed.Cluster, *testbed.Process) {
		own := prepare(t, testbed.Config{Secret: secret})
		node, err := own.AddNode(name, "elsewhere")
		must(t, err)
		return own, node
	}
	knock := func(own *testbed.Cluster) {
		own.Join = seeds
		must(t, own.Start(ctx))
	}

	foreign, foreigner := outsider("foreigner", secret)
	must(t, foreign.Start(ctx))
	must(t, foreign.Init(ctx))
	attach(t, foreigner, "item", "theirs")
	foreigner.Kill()
	knock(foreign)
	impostors, impostor := outsider("impostor", rand.Text())
	knock(impostors)
	// Once a welcome node that came after them is known to all, the strangers have had their chance.
	guests, _ := outsider("guest", secret)
	knock(guests)

	for _, p := range cluster.Processes() {
		must(t, cluster.Await(ctx, func() error { return seesOnly(t, p, "guest", "n1", "n2", "n3") }))
	}
	hasEverywhere(t, cluster, "item", "ours")
	hasEverywhere(t, foreign, "item", "theirs")
	must(t, seesOnly(t, cluster.Routers[0], "guest", "n1", "n2", "n3"))
	must(t, seesOnly(t, foreigner, "foreigner"))
	must(t, seesOnly(t, impostor, "impostor"))
}

func seesOnly(t *testing.T, p *testbed.Process, want ...string) error {
	status, err := p.Client().Cluster(t.Context())
	if err != nil {
		return err
	}
	var got []string
	for _, node := range status.Nodes {
		got = append(got, node.ID)
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s knows the nodes %q, want %q", p.Name, got, want)
	}
	return nil
}
