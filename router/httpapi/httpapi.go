// Package httpapi is the router's HTTP face. It turns JSON and query strings
// into router calls, and their results and problems back into JSON.
//
// It judges a request's shape and nothing else: names, ids and limits are the
// router's to check. No part of a request is ignored or repaired, so an unknown
// field, a null or invalid UTF-8 is refused. Every error is an RFC 9457 document.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/router"
)

// The request headers that describe the caller.
const (
	namespaceHeader      = "Tagshard-Namespace"
	userHeader           = "Tagshard-User"
	idempotencyKeyHeader = "Idempotency-Key"
)

// Options configures the handler. The zero value is ready to use.
type Options struct {
	// Deadline bounds every request but import and export. Zero means limits.DefaultDeadline.
	Deadline time.Duration
	// Logger gets the failures that are the server's fault. Nil means slog.Default.
	Logger *slog.Logger
	// Draining reports whether the server is about to stop. Nil means never.
	Draining func() bool
}

type server struct {
	router   *router.Router
	deadline time.Duration
	logger   *slog.Logger
	draining func() bool
	mux      mux
}

// New returns the handler of every public HTTP route. Give it requests directly:
// an http.ServeMux in front would redirect the item ids "." and "..".
func New(r *router.Router, opts Options) http.Handler {
	s := &server{
		router:   r,
		deadline: cmp.Or(opts.Deadline, limits.DefaultDeadline),
		logger:   cmp.Or(opts.Logger, slog.Default()),
		draining: opts.Draining,
	}
	if s.draining == nil {
		s.draining = func() bool { return false }
	}
	routes := s.routes()
	for _, route := range append(routes, openAPIRoute(routes)) {
		s.mux.add(route)
	}
	return s
}

// routes is the whole API. Where two paths match a request, the earlier wins.
func (s *server) routes() []route {
	const (
		item    = "/v1/content/{id}"
		tags    = item + "/tags"
		tagging = tags + "/{tag_id}"
	)
	return []route{
		jsonRoute("GET", "/v1/search", "Search", s.search),
		jsonRoute("POST", "/v1/search", "Search with a body", s.search),

		jsonRoute("GET", tags, "Get item tags", s.getItemTags),
		jsonRoute("POST", tags, "Attach tags", s.attachTags, http.StatusCreated),
		jsonRoute("PUT", tags, "Replace tags", s.replaceTags),
		jsonRoute("PATCH", tags, "Add and remove tags", s.changeTags),
		jsonRoute("GET", tagging, "Get tagging", s.getTagging),
		jsonRoute("DELETE", tagging, "Detach tag", s.detachTag),
		jsonRoute("GET", item, "Get item", s.getItem),
		jsonRoute("PUT", item, "Put item", s.putItem),
		jsonRoute("DELETE", item, "Delete item", s.deleteItem),

		jsonRoute("POST", "/v1/batch", "Put items", s.putItems),
		jsonRoute("POST", "/v1/batch/get", "Get items", s.getItems),
		s.importRoute(),
		s.exportRoute(),

		jsonRoute("POST", "/v1/tags", "Create tag", s.createTag, http.StatusCreated, http.StatusOK),
		jsonRoute("GET", "/v1/tags", "List tags", s.listTags),
		jsonRoute("GET", "/v1/tags/{tag_id}", "Get tag", s.getTag),
		jsonRoute("GET", "/v1/tags/{tag_id}/content", "List items with a tag", s.listTagged),

		jsonRoute("POST", "/admin/v1/init", "Initialize the cluster", s.initCluster),
		jsonRoute("GET", "/admin/v1/cluster", "Describe the cluster", s.getCluster),

		probeRoute("/healthz", "Check liveness", func(context.Context) error { return nil }),
		probeRoute("/readyz", "Check readiness", s.ready),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{w: w, r: r, deadline: s.deadline, logger: s.logger, caller: router.Caller{
		Namespace:      r.Header.Get(namespaceHeader),
		User:           r.Header.Get(userHeader),
		IdempotencyKey: r.Header.Get(idempotencyKeyHeader),
	}}
	// A client that is told to hang up is not caught sending on a connection that shutdown closes.
	if s.draining() {
		w.Header().Set("Connection", "close")
	}
	err := guard(r)
	if err == nil {
		err = s.mux.serve(c)
	}
	if err != nil {
		c.writeProblem(err)
	}
}
