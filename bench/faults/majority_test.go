package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tagshard/tagshard/bench/testbed"
	"github.com/tagshard/tagshard/client"
)

// refuses checks that p serves nothing that needs a majority. Over HTTP the deadline is the
// server's own, so a 503 there also shows that it gives up by itself.
func refuses(t *testing.T, cluster *testbed.Cluster, p *testbed.Process, item string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	var calls sync.WaitGroup
	defer calls.Wait()
	for _, call := range [][3]string{
		{http.MethodPost, "/v1/content/" + item + "/tags", `{"tag_name": "old"}`},
		{http.MethodPost, "/v1/content/new/tags", `{"tag_name": "new"}`},
		{http.MethodGet, "/v1/content/" + item + "/tags"},
		{http.MethodGet, "/v1/search?q=old&consistency=strong"},
	} {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if status, err := statusOf(ctx, cluster, p, call[0], call[1], call[2]); status != http.StatusServiceUnavailable {
				t.Errorf("%s %s on %s: got %d, %v; want 503", call[0], call[1], p.Name, status, err)
			}
		})
	}
	calls.Go(func() {
		if _, err := p.Client().SetTags(ctx, item, []string{"old"}); !errors.Is(err, client.ErrUnavailable) && !errors.Is(err, client.ErrOutcomeUnknown) {
			t.Errorf("a write on %s: got %v", p.Name, err)
		}
	})
	if _, err := p.Client().Search(ctx, client.Query{Text: "old", Strong: true}); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("a strong search on %s: got %v", p.Name, err)
	}
}

func statusOf(ctx context.Context, cluster *testbed.Cluster, p *testbed.Process, method, path, body string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+p.Addr()+path, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	if cluster.Key != "" {
		request.Header.Set("Authorization", "Bearer "+cluster.Key)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// attach writes through p, however busy the machine is.
func attach(t *testing.T, p *testbed.Process, item, tag string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), shortRun().Deadline)
	defer cancel()
	_, err := p.Client().Attach(ctx, item, []string{tag})
	must(t, err)
}

// hasEverywhere checks an item's tags through every process, once the cluster is healthy.
func hasEverywhere(t *testing.T, cluster *testbed.Cluster, item string, want ...string) {
	t.Helper()
	_, err := cluster.AwaitHealthy(t.Context())
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), checkTimeout)
	defer cancel()
	for _, p := range cluster.Processes() {
		tags, err := p.Client().Tags(ctx, item)
		must(t, err)
		var got []string
		for _, tag := range tags {
			got = append(got, tag.Name)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("through %s, %s has %q, want %q", p.Name, item, got, want)
		}
	}
	must(t, testbed.Verify(ctx, cluster.Processes()[0].Client()))
}

func TestWithoutAMajority(t *testing.T) {
	t.Parallel()
	cluster := start(t, testbed.Config{Nodes: 3, Routers: 1})
	router, survivor := cluster.Routers[0], cluster.Nodes[0]
	attach(t, router, "item", "old")
	for _, node := range except(cluster.Nodes, survivor) {
		node.Kill()
	}
	var both sync.WaitGroup
	for _, p := range only(router, survivor) {
		both.Go(func() { refuses(t, cluster, p, "item") })
	}
	both.Wait()

	must(t, cluster.Start(t.Context()))
	hasEverywhere(t, cluster, "item", "old")
}

func TestALongPartitionHeals(t *testing.T) {
	t.Parallel()
	// Among three members, memberlist declares one dead 4 s after a probe fails, on both sides of
	// a partition. With a fourth, the lone side would wait six times as long for someone to agree.
	const pastGossipDeath = 15 * time.Second
	cluster := start(t, testbed.Config{Nodes: 3, Isolated: true})
	lone, rest := cluster.Nodes[0], cluster.Nodes[1:]
	attach(t, lone, "item", "old")
	must(t, cluster.Partition(only(lone), rest))
	longEnough := time.After(pastGossipDeath)
	attach(t, rest[0], "other", "meanwhile")
	refuses(t, cluster, lone, "item")
	<-longEnough

	must(t, cluster.Heal())
	hasEverywhere(t, cluster, "other", "meanwhile")

	// Raft can heal while gossip stays split. Only gossip can tell the lone node of one that it cannot reach.
	late, err := cluster.AddNode("n4", lone.Zone)
	must(t, err)
	must(t, cluster.Partition(only(lone), only(late)))
	must(t, late.Start(t.Context()))
	must(t, cluster.Await(t.Context(), func() error { return seesOnly(t, lone, "n1", "n2", "n3", "n4") }))
}
