package metrics

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tagshard/tagshard/internal/problem"
)

func TestSuccessDoesNotAllocate(t *testing.T) {
	search := NewRequests(slog.New(slog.NewTextHandler(io.Discard, nil))).Operation(GRPC, "search")
	if allocations := testing.AllocsPerRun(100, func() { search.Succeeded(t.Context(), time.Millisecond, "") }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnOutageNeitherFloodsTheLogNorHidesAnError(t *testing.T) {
	var log strings.Builder
	requests := NewRequests(slog.New(slog.NewTextHandler(&log, nil)))
	search := requests.Operation(GRPC, "search")
	const failures = 20_000
	for range failures {
		search.Failed(t.Context(), 0, "outage", problem.New(problem.Unavailable, "no leader"))
	}
	search.Failed(t.Context(), 0, "bug", errors.New("a bug"))

	logged, unlogged := strings.Count(log.String(), "request_id=outage"), int(testutil.ToFloat64(requests.unlogged))
	if logged < failuresLoggedAtOnce || logged > failures/10 || logged+unlogged != failures {
		t.Errorf("%d logged and %d unlogged, of %d", logged, unlogged, failures)
	}
	if counted := testutil.ToFloat64(requests.errors.WithLabelValues("grpc", "search", "unavailable", "503")); counted != failures {
		t.Errorf("%v counted", counted)
	}
	if !strings.Contains(log.String(), `request_id=bug code=internal error="a bug"`) {
		t.Error("the internal error is not in the log")
	}
}

// BenchmarkSucceeded includes the two readings of the clock that a face makes.
func BenchmarkSucceeded(b *testing.B) {
	search, ctx := NewRequests(slog.New(slog.NewTextHandler(io.Discard, nil))).Operation(GRPC, "search"), b.Context()
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			began := time.Now()
			search.Succeeded(ctx, time.Since(began), "")
		}
	})
}
