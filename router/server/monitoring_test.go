package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/metrics"
	"github.com/tagshard/tagshard/router/server"
)

const metricsKey = "the-key-of-the-scraper"

// serveMonitored logs every request, and returns a way to read the log.
func serveMonitored(t *testing.T) (s secured, readLog func() string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })
	n := openNode(t)
	r := router.New(n.Cluster())
	t.Cleanup(r.Close)
	served := server.Serve(l, r, server.Options{
		Logger:      slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		RequireKeys: true, AdminKey: adminKey, MetricsKey: metricsKey, Collectors: []prometheus.Collector{metrics.Node(n)},
	})
	t.Cleanup(func() { _ = served.Shutdown(context.Background()) })
	return secured{t, l.Addr().String()}, func() string {
		text, err := os.ReadFile(log.Name())
		check(t, err)
		return string(text)
	}
}

func TestWhoMayMonitor(t *testing.T) {
	t.Parallel()
	s, _ := serveMonitored(t)
	_, reader := s.mint(client.RoleRead, "")
	_, manager := s.mint(client.RoleManageTags, "")
	_, tenant := s.mint(client.RoleAdmin, "acme")
	for key, status := range map[string]int{"": 401, "tsk_wrong": 401, tenant: 403, metricsKey: 200, reader: 200, adminKey: 200} {
		s.wantHTTP(status, "", key, "GET /metrics", "")
	}
	for key, status := range map[string]int{"": 401, metricsKey: 401, manager: 403, tenant: 403} {
		for _, profile := range []string{"", "heap", "profile?seconds=1", "trace?seconds=1"} {
			s.wantHTTP(status, "", key, "GET /debug/pprof/"+profile, "")
		}
	}
	s.wantHTTP(200, "goroutine profile", adminKey, "GET /debug/pprof/goroutine?debug=1", "")
	s.wantHTTP(200, "heap", adminKey, "GET /debug/pprof/", "")

	s.wantHTTP(401, "", metricsKey, "GET /v1/tags", "")
	wantKind(t, s.sdk(metricsKey).Ready(t.Context()), client.ErrUnauthenticated)
	serveSecured(t, openNode(t), adminKey).wantHTTP(401, "", "", "GET /metrics", "") // no metrics key is not an empty one
}

func TestRequestsAreCountedByOperationAlone(t *testing.T) {
	t.Parallel()
	s, _ := serveMonitored(t)
	sdk := s.sdk(adminKey).With(client.WithNamespace("private-space"))
	for i := range 3 {
		_, err := sdk.Attach(t.Context(), fmt.Sprint("private-", i), []string{"private-tag"})
		check(t, err)
		s.wantHTTP(404, "", adminKey, fmt.Sprint("GET /v1/content/private-", i), "")
		s.wantHTTP(404, "", adminKey, fmt.Sprint("GET /private-", i), "")
		s.wantHTTP(405, "", adminKey, fmt.Sprint("PRIVATE", i, " /v1/tags"), "")
		s.wantHTTP(200, "", "", "GET /healthz", "")
	}
	_, err := sdk.Job(t.Context(), "private-absent")
	wantKind(t, err, client.ErrNotFound)
	_, err = sdk.Verify(t.Context())
	check(t, err)
	_, err = sdk.EraseUser(t.Context(), "private-user")
	check(t, err)

	_, text := s.http(metricsKey, "GET /metrics", "")
	for _, want := range []string{
		`tagshard_request_duration_seconds_count{face="grpc",operation="write_item"} 3` + "\n",
		`tagshard_request_duration_seconds_count{face="grpc",operation="verify"} 1` + "\n",
		`tagshard_request_duration_seconds_count{face="http",operation="GET /v1/content/{id}"} 3` + "\n",
		`tagshard_request_duration_seconds_count{face="http",operation="unknown"} 6` + "\n",
		`tagshard_request_errors_total{code="not_found",face="http",operation="GET /v1/content/{id}",status="404"} 3` + "\n",
		`tagshard_request_errors_total{code="not_found",face="grpc",operation="get_job",status="404"} 1` + "\n",
		`tagshard_raft_leading{group="catalog"} 1`, "tagshard_cluster_healthy 1", `tagshard_jobs{kind="erase`, "\ngo_goroutines ",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s", want)
		}
	}
	if stray := regexp.MustCompile(`(?i).*(private|healthz).*`).FindString(text); stray != "" {
		t.Errorf("exported: %s", stray)
	}
}

func TestErrorsCarryAnIDThatTheLogHas(t *testing.T) {
	t.Parallel()
	s, readLog := serveMonitored(t)
	_, minted := s.mint(client.RoleRead, "")
	overHTTP := func(key string, headers ...string) string {
		var problem struct {
			RequestID string `json:"request_id"`
		}
		_, answer := s.http(key, "GET /v1/content/private-item", "", headers...)
		check(t, json.Unmarshal([]byte(answer), &problem))
		return problem.RequestID
	}
	overSDK := func(key string) string {
		_, err := s.sdk(key).Job(t.Context(), "private-job")
		failure, ok := errors.AsType[*client.Error](err)
		if !ok {
			t.Fatalf("got %v", err)
		}
		return failure.RequestID
	}
	if id := overHTTP(minted, "X-Request-Id", "from-the-proxy"); id != "from-the-proxy" {
		t.Errorf("the id is %q", id)
	}
	ids := []string{"from-the-proxy", overHTTP(minted), overHTTP("tsk_mistyped"), overHTTP(minted, "X-Request-Id", "private level=ERROR"), overSDK(minted), overSDK("tsk_mistyped")}
	s.wantHTTP(200, "", metricsKey, "GET /metrics", "")

	log := readLog()
	for _, id := range ids {
		if id == "" || strings.Count(log, "request_id="+id+" ") != 1 {
			t.Errorf("the id %q is not in the log once:\n%s", id, log)
		}
	}
	for _, hidden := range []string{adminKey, metricsKey, minted, "tsk_mistyped", "private"} {
		if strings.Contains(log, hidden) {
			t.Errorf("the log has %q:\n%s", hidden, log)
		}
	}
}
