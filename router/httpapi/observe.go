package httpapi

import (
	"net/http"
	"net/http/pprof"
	"regexp"
	"time"

	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/metrics"
)

const requestIDHeader = "X-Request-Id"

// validRequestID admits the ids that proxies make, and nothing that could forge a line of the log.
var validRequestID = regexp.MustCompile(`^[A-Za-z0-9._:-]{1,128}$`)

// monitoringRoutes speak the formats of Prometheus and pprof, so OpenAPI leaves them out.
func monitoringRoutes(scrape http.Handler) []route {
	handle := func(operation auth.Operation, path string, handler http.HandlerFunc) route {
		return route{operation: operation, method: http.MethodGet, path: path, unrecorded: true, serve: func(c *call) error {
			handler(c.w, c.r)
			return nil
		}}
	}
	routes := []route{
		handle(auth.Profile, "/debug/pprof/profile", pprof.Profile),
		handle(auth.Profile, "/debug/pprof/trace", pprof.Trace),
		handle(auth.Profile, "/debug/pprof/{profile}", pprof.Index),
	}
	if scrape != nil {
		routes = append(routes, handle(auth.Metrics, "/metrics", scrape.ServeHTTP))
	}
	return routes
}

// adoptRequestID takes over the id that the caller or a proxy gave the request.
func (c *call) adoptRequestID() {
	if id := c.r.Header.Get(requestIDHeader); id != "" && validRequestID.MatchString(id) {
		c.setRequestID(id)
	}
}

func (c *call) setRequestID(id string) {
	c.requestID = id
	c.w.Header().Set(requestIDHeader, id)
}

// record notes how the request ended, unless that has been done. A failure gets a request id if it has none.
func (c *call) record(err error) {
	if err != nil && c.requestID == "" {
		c.setRequestID(metrics.NewRequestID())
	}
	ctx, took := c.r.Context(), time.Since(c.began)
	switch {
	case c.recorder == nil:
	case err == nil:
		c.recorder.Succeeded(ctx, took, c.requestID)
	case ctx.Err() != nil:
		c.recorder.Abandoned(ctx, took, c.requestID)
	default:
		c.recorder.Failed(ctx, took, c.requestID, err)
	}
	c.recorder = nil
}
