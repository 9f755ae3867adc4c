// These tests hold the dashboard, the alerts and the manual to what real nodes export.
package monitoring_test

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/metrics"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

var (
	metricName   = regexp.MustCompile(`\b(tagshard|go|process)_[a-z_]+`)
	exportedName = regexp.MustCompile(`(?m)^[a-z_]+`)
	ownFamily    = regexp.MustCompile(`(?m)^# TYPE (tagshard_\S+)`)
	lastIndex    = regexp.MustCompile(`(?m)^tagshard_raft_last_index\{.*`)
	quiet        = slog.New(slog.DiscardHandler)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve returns a way to send a node requests, as "METHOD /path".
func serve(t *testing.T, n *node.Node, r *router.Router) func(request string) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := server.Serve(l, r, server.Options{Logger: quiet, Collectors: []prometheus.Collector{metrics.Node(n)}})
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return func(request string) string {
		method, path, _ := strings.Cut(request, " ")
		r, err := http.NewRequestWithContext(t.Context(), method, "http://"+l.Addr().String()+path, strings.NewReader("{}"))
		check(t, err)
		answer, err := http.DefaultClient.Do(r)
		check(t, err)
		text, err := io.ReadAll(answer.Body)
		check(t, errors.Join(err, answer.Body.Close()))
		return string(text)
	}
}

func TestEveryNamedMetricIsExported(t *testing.T) {
	t.Parallel()
	// Only a lone node here has a real disk, and only a leader in a cluster has followers.
	alone, err := node.OpenAlone(t.Context(), node.Config{Dir: t.TempDir(), Logger: quiet}, 1)
	check(t, err)
	t.Cleanup(func() { _ = alone.Close() })
	r := router.New(alone.Cluster())
	t.Cleanup(r.Close)
	send := serve(t, alone, r)
	send("PUT /v1/content/a")
	send("GET /v1/content/absent")
	send("DELETE /v1/users/ana")
	exported := send("GET /metrics")
	for _, n := range routertest.OpenCluster(t, node.Config{}, 1).Nodes {
		exported += serve(t, n.Member.Node, n.Router)("GET /metrics")
	}

	series := exportedName.FindAllString(exported, -1)
	const manual = "../../docs/monitoring.md"
	for _, file := range []string{"alerts.yml", "dashboard.json", manual} {
		text, err := os.ReadFile(file)
		check(t, err)
		named := metricName.FindAllString(string(text), -1)
		if len(named) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range named {
			if !slices.Contains(series, name) && (file != manual || !slices.Contains(series, name+"_bucket")) {
				t.Errorf("%s names %s, which is not exported", file, name)
			}
		}
		for _, family := range ownFamily.FindAllStringSubmatch(exported, -1) {
			if file == manual && !slices.Contains(named, family[1]) {
				t.Errorf("the manual leaves out %s", family[1])
			}
		}
	}
}

func TestScrapesWriteNothingAndOutlastTheMajority(t *testing.T) {
	t.Parallel()
	c := routertest.OpenCluster(t, node.Config{}, 1)
	send := serve(t, c.Nodes[0].Member.Node, c.Nodes[0].Router)
	lastIndexes := func() string {
		return strings.Join(lastIndex.FindAllString(send("GET /metrics"), -1), "\n")
	}
	// Starting up and elections do write, so the log need only stand still for some run of scrapes.
	const run, tries = 10, 200
	last := lastIndexes()
	for still, try := 0, 0; still < run; try++ {
		if indexes := lastIndexes(); indexes != "" && indexes == last {
			still++
		} else if still, last = 0, indexes; try >= tries {
			t.Fatalf("the log keeps growing:\n%s", indexes)
		}
	}

	c.Nodes[1].Stop()
	c.Nodes[2].Stop()
	text := send("GET /metrics")
	for _, want := range []string{"tagshard_cluster_healthy 0", `tagshard_cluster_nodes{state="down"} 2`, `tagshard_raft_term{group="catalog"}`} {
		if !strings.Contains(text, want) {
			t.Errorf("without a majority, there is no %s", want)
		}
	}
}
