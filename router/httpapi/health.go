package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/auth"
)

// probeTimeout is under the second that Kubernetes gives a probe, so that it gets the reason.
const probeTimeout = 900 * time.Millisecond

type health struct {
	Status string `json:"status" enum:"ok"`
}

// probeRoute returns a health check. It ignores parameters, which monitors add to defeat caches.
func probeRoute(path, summary string, check func(context.Context) error) route {
	return route{
		operation: auth.Public, method: http.MethodGet, path: path, summary: summary, statuses: []int{http.StatusOK},
		input: reflect.TypeFor[noInput](), output: reflect.TypeFor[health](), unrecorded: true,
		serve: func(c *call) error {
			ctx, cancel := context.WithTimeout(c.r.Context(), probeTimeout)
			defer cancel()
			if err := check(ctx); err != nil {
				return err
			}
			return c.writeJSON(http.StatusOK, health{Status: "ok"})
		},
	}
}

func (s *server) ready(ctx context.Context) error {
	if s.draining() {
		return problem.New(problem.Unavailable, "this server is shutting down")
	}
	if err := s.router.KeyCatalog().CheckInitialized(ctx); err != nil {
		return err
	}
	if !s.readiness.settled() {
		err := s.router.Ready(ctx)
		if err == nil {
			s.readiness.wasWhole.Store(true)
		}
		return err
	}
	// Every router sees the same groups. If one group's trouble failed them all, a load balancer would turn it into everyone's.
	return s.router.Serving(ctx)
}

// readiness holds a server that has just started to a higher standard, since its groups may only be starting too.
type readiness struct {
	wasWhole   atomic.Bool
	firstAsked atomic.Pointer[time.Time]
}

// settled reports whether every group has served at once, or has had time to.
func (r *readiness) settled() bool {
	r.firstAsked.CompareAndSwap(nil, new(time.Now()))
	return r.wasWhole.Load() || time.Since(*r.firstAsked.Load()) > limits.IndexLag
}
