package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"time"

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
	return s.router.Ready(ctx)
}
