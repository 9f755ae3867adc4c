// Package httpapi is the router's HTTP face. It turns JSON and query strings
// into router calls, and their results and problems back into JSON.
//
// It judges a request's shape, and whether there is room for it. Keys are package
// auth's to check, and names, ids and limits the router's. No part of a request is
// ignored or repaired, so an unknown field, a null or invalid UTF-8 is refused;
// only the action routes pass over the first two. Every error is an RFC 9457 document.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/metrics"
)

// The request headers that describe the caller.
const (
	namespaceHeader      = "Tagshard-Namespace"
	userHeader           = "Tagshard-User"
	idempotencyKeyHeader = "Idempotency-Key"
)

// Options configures the handler. The zero value is ready to use.
type Options struct {
	// Access decides who may do what. Nil means open mode.
	Access *auth.Guard
	// MaxRequests bounds the requests in progress. Zero means 4,096.
	MaxRequests int64
	// Pool bounds their bodies and answers. Nil means one of its own.
	Pool *capacity.Pool
	// Stall is the read and write timeout of the http.Server, which long requests extend. Zero means capacity.DefaultStall.
	Stall time.Duration
	// Deadline bounds every request but import, export and verify. Zero means limits.DefaultDeadline.
	Deadline time.Duration
	// Requests counts and logs the requests. Nil means a record of its own, which logs to slog.Default.
	Requests *metrics.Requests
	// Metrics serves /metrics. Nil means no such route.
	Metrics http.Handler
	// Links serves short links. Nil means no such routes.
	Links *links.Service
	// Draining reports whether the server is about to stop. Nil means never.
	Draining func() bool
}

type server struct {
	router    *router.Router
	links     *links.Service
	access    *auth.Guard
	requests  *semaphore.Weighted
	pool      *capacity.Pool
	stall     time.Duration
	deadline  time.Duration
	unknown   *metrics.Operation
	draining  func() bool
	readiness readiness
	mux       mux
}

// New returns the handler of every public HTTP route. Give it requests directly:
// an http.ServeMux in front would redirect the item ids "." and "..".
func New(r *router.Router, opts Options) http.Handler {
	requests := cmp.Or(opts.Requests, metrics.NewRequests(slog.Default()))
	s := &server{
		router:   r,
		links:    opts.Links,
		access:   cmp.Or(opts.Access, auth.Open(r.KeyCatalog())),
		requests: semaphore.NewWeighted(cmp.Or(opts.MaxRequests, defaultMaxRequests)),
		pool:     cmp.Or(opts.Pool, capacity.New(0)),
		stall:    cmp.Or(opts.Stall, capacity.DefaultStall),
		deadline: cmp.Or(opts.Deadline, limits.DefaultDeadline),
		unknown:  requests.Operation(metrics.HTTP, metrics.Unknown),
		draining: opts.Draining,
	}
	if s.draining == nil {
		s.draining = func() bool { return false }
	}
	routes := append(s.routes(), s.actionRoutes()...)
	routes = append(routes, s.backupRoutes()...)
	routes = append(routes, s.rebalanceRoutes()...)
	routes = append(routes, s.linkRoutes()...)
	routes = append(routes, openAPIRoute(routes))
	for _, route := range append(routes, monitoringRoutes(opts.Metrics)...) {
		if !route.unrecorded {
			route.recorder = requests.Operation(metrics.HTTP, route.method+" "+route.path)
		}
		s.mux.add(route)
	}
	return s
}

// routes is the whole API but for the action routes. Where two paths match a request, the earlier wins.
func (s *server) routes() []route {
	const (
		item    = "/v1/content/{id}"
		tags    = item + "/tags"
		tagging = tags + "/{tag_id}"
	)
	return []route{
		jsonRoute(auth.Read, "GET", "/v1/search", "Search", s.search),
		jsonRoute(auth.Read, "POST", "/v1/search", "Search with a body", s.search),

		jsonRoute(auth.Read, "GET", tags, "Get item tags", s.getItemTags),
		jsonRoute(auth.Write, "POST", tags, "Attach tags", s.attachTags, http.StatusCreated),
		jsonRoute(auth.Write, "PUT", tags, "Replace tags", s.replaceTags),
		jsonRoute(auth.Write, "PATCH", tags, "Add and remove tags", s.changeTags),
		jsonRoute(auth.Read, "GET", tagging, "Get tagging", s.getTagging),
		jsonRoute(auth.Write, "DELETE", tagging, "Detach tag", s.detachTag),
		jsonRoute(auth.Read, "GET", item, "Get item", s.getItem),
		jsonRoute(auth.Write, "PUT", item, "Put item", s.putItem),
		jsonRoute(auth.Write, "DELETE", item, "Delete item", s.deleteItem),

		jsonRoute(auth.Write, "POST", "/v1/batch", "Put items", s.putItems),
		jsonRoute(auth.Read, "POST", "/v1/batch/get", "Get items", s.getItems),
		s.importRoute(),
		s.exportRoute(),

		jsonRoute(auth.Write, "POST", "/v1/tags", "Create tag", s.createTag, http.StatusCreated, http.StatusOK),
		jsonRoute(auth.Read, "GET", "/v1/tags", "List tags", s.listTags),
		jsonRoute(auth.Read, "GET", "/v1/tags/popular", "List popular tags", s.popular),
		jsonRoute(auth.Read, "GET", "/v1/tags/autocomplete", "Complete a name", s.autocomplete),
		jsonRoute(auth.Read, "POST", "/v1/suggest", "Suggest tags", s.suggest),
		jsonRoute(auth.Read, "GET", "/v1/tags/{tag_id}", "Get tag", s.getTag),
		jsonRoute(auth.Read, "GET", "/v1/tags/{tag_id}/content", "List items with a tag", s.listTagged),
		jsonRoute(auth.ManageTags, "PATCH", "/v1/tags/{tag_id}", "Rename tag", s.renameTag),
		jsonRoute(auth.ManageTags, "DELETE", "/v1/tags/{tag_id}", "Delete tag", s.deleteTag, http.StatusNoContent),
		jsonRoute(auth.ManageTags, "POST", "/v1/tags/{tag_id}/merge", "Merge tag", s.mergeTag),
		jsonRoute(auth.ManageTags, "POST", "/v1/tags/{tag_id}/synonyms", "Add synonym", s.addSynonym),
		jsonRoute(auth.ManageTags, "DELETE", "/v1/tags/{tag_id}/synonyms", "Remove synonym", s.removeSynonym),
		jsonRoute(auth.EraseUser, "DELETE", "/v1/users/{user}", "Erase user", s.eraseUser, http.StatusAccepted),

		jsonRoute(auth.Init, "POST", "/admin/v1/init", "Initialize the cluster", s.initCluster),
		jsonRoute(auth.Status, "GET", "/admin/v1/cluster", "Describe the cluster", s.getCluster),
		jsonRoute(auth.Verify, "POST", "/admin/v1/verify", "Verify the index", s.verify),
		jsonRoute(auth.ManageKeys, "POST", "/admin/v1/keys", "Create key", s.createKey, http.StatusCreated),
		jsonRoute(auth.ManageKeys, "GET", "/admin/v1/keys", "List keys", s.listKeys),
		jsonRoute(auth.ManageKeys, "DELETE", "/admin/v1/keys/{key_id}", "Revoke key", s.revokeKey, http.StatusNoContent),
		jsonRoute(auth.ManageJobs, "GET", "/admin/v1/jobs", "List jobs", s.listJobs),
		jsonRoute(auth.ManageJobs, "GET", "/admin/v1/jobs/{job}", "Get job", s.getJob),
		jsonRoute(auth.ManageJobs, "DELETE", "/admin/v1/jobs/{job}", "Cancel job", s.cancelJob),
		jsonRoute(auth.ManageNamespaces, "POST", "/admin/v1/namespaces", "Create namespace", s.createNamespace, http.StatusCreated),
		jsonRoute(auth.ManageNamespaces, "GET", "/admin/v1/namespaces", "List namespaces", s.listNamespaces),
		jsonRoute(auth.ManageNamespaces, "DELETE", "/admin/v1/namespaces/{namespace}", "Delete namespace", s.deleteNamespace, http.StatusAccepted),

		probeRoute("/healthz", "Check liveness", func(context.Context) error { return nil }),
		probeRoute("/readyz", "Check readiness", s.ready),
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{w: w, r: r, deadline: s.deadline, began: time.Now(), recorder: s.unknown, caller: router.Caller{
		Namespace:      r.Header.Get(namespaceHeader),
		User:           r.Header.Get(userHeader),
		IdempotencyKey: r.Header.Get(idempotencyKeyHeader),
	}}
	c.pool, c.share, c.stall = s.pool, s.pool.Share(freeBufferBytes), s.stall
	// A client that is told to hang up is not caught sending on a connection that shutdown closes.
	if s.draining() {
		w.Header().Set("Connection", "close")
	}
	c.adoptRequestID()
	err := s.serve(c)
	if c.record(err); err != nil {
		c.writeProblem(err)
	}
}

func (s *server) serve(c *call) error {
	if isConsole(c.r.URL.Path) {
		return serveConsole(c)
	}
	route, err := s.mux.find(c)
	if route == nil || !route.anySite {
		err = cmp.Or(guard(c.r, s.access.IsOpen()), err)
	}
	if err != nil {
		return err
	}
	c.lenient, c.recorder = route.lenient, route.recorder
	return s.admit(c, route)
}
