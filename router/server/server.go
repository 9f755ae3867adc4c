// Package server serves a router's HTTP and gRPC faces on one port.
//
// A connection that opens with the HTTP/2 preface goes to gRPC, and any other to
// net/http, so the HTTP face speaks HTTP/1.1. Passing gRPC through net/http
// would spare the split, but would give up gRPC's own, faster transport.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/soheilhy/cmux"

	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/grpcapi"
	"github.com/tagshard/tagshard/router/httpapi"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/metrics"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	acceptPause   = 50 * time.Millisecond
)

// Options configures a Server. The zero value serves open, in plain text.
type Options struct {
	// Logger gets the failures that are the server's fault, and at debug level every request. Nil means slog.Default.
	Logger *slog.Logger
	// RequireKeys refuses requests without an API key. Otherwise the server is open, for local use.
	RequireKeys bool
	// AdminKey is the first admin key, or empty.
	AdminKey string
	// MetricsKey may read /metrics and nothing else. It may be empty.
	MetricsKey string
	// Collectors add to /metrics, as a node's do.
	Collectors []prometheus.Collector
	// Links configures short links. Serve sets its logger, whether tokens are keys, and a missing public URL.
	Links links.Options
	// TLS is from LoadTLS, or nil for plain text.
	TLS *tls.Config
	// MemoryBytes is the process's budget, of which requests get a part. It is zero if there is none.
	MemoryBytes int64
	// Stall is how long a client may take to send a request, or to take an answer. Zero means capacity.DefaultStall.
	Stall time.Duration
}

// Server is a listening port.
type Server struct {
	listener net.Listener
	http     *http.Server
	grpc     *grpcapi.Server
	links    *links.Service
	draining atomic.Bool
	stopping atomic.Bool
	failed   chan error
}

// Serve starts serving r on l, which it takes over, and returns at once.
func Serve(l net.Listener, r *router.Router, options Options) *Server {
	logger := cmp.Or(options.Logger, slog.Default())
	shortener := links.New(r, linkOptions(l, options))
	access := auth.Open(r.KeyCatalog())
	if options.RequireKeys {
		access = auth.RequireKeys(r.KeyCatalog(), options.AdminKey)
		access.AllowMetrics(options.MetricsKey)
		access.AllowAccounts(shortener)
	}
	requests := metrics.NewRequests(logger)
	scrape := metrics.Handler(logger, slices.Concat(requests.Collectors(), options.Collectors, []prometheus.Collector{metrics.Cluster(r)}))
	pool, stall := capacity.ForProcess(options.MemoryBytes), cmp.Or(options.Stall, capacity.DefaultStall)
	greeting := min(headerTimeout, stall)
	s := &Server{listener: l, links: shortener, failed: make(chan error, 1)}
	s.grpc = grpcapi.New(r, shortener, access, requests, grpcapi.Options{Pool: pool, Handshake: greeting, Stall: stall})
	s.http = &http.Server{
		Handler: httpapi.New(r, httpapi.Options{
			Access: access, Links: shortener, Requests: requests, Metrics: scrape, Draining: s.draining.Load, Pool: pool, Stall: stall,
		}),
		ReadHeaderTimeout: greeting,
		// Imports, exports and the like extend these as they make progress.
		ReadTimeout:  stall,
		WriteTimeout: stall,
		IdleTimeout:  idleTimeout,
		ErrorLog:     slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	if options.TLS != nil {
		l = tls.NewListener(l, options.TLS)
	}
	split := cmux.New(l)
	split.SetReadTimeout(greeting)
	split.HandleError(func(err error) bool {
		// cmux retries at once, and would spin while file descriptors are short.
		if !errors.Is(err, net.ErrClosed) {
			logger.Warn("could not accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
		return true
	})
	grpcConns, httpConns := split.Match(cmux.HTTP2()), split.Match(cmux.Any())
	go s.watch(func() error { return s.grpc.Serve(grpcConns) })
	go s.watch(func() error { return s.http.Serve(httpConns) })
	go s.watch(split.Serve)
	return s
}

func linkOptions(l net.Listener, options Options) links.Options {
	scheme := "http://"
	if options.TLS != nil {
		scheme = "https://"
	}
	completed := options.Links
	completed.PublicURL = cmp.Or(completed.PublicURL, scheme+l.Addr().String())
	completed.Logger, completed.TokensAreKeys = options.Logger, options.RequireKeys
	return completed
}

func (s *Server) watch(serve func() error) {
	err := serve()
	if s.stopping.Load() {
		return
	}
	select {
	case s.failed <- fmt.Errorf("stopped listening on %s: %w", s.listener.Addr(), err):
	default:
	}
}

// Failed delivers an error if the listener fails before Shutdown.
func (s *Server) Failed() <-chan error { return s.failed }

// DropReadiness makes /readyz answer 503 from now on, so that load balancers turn
// away. Requests are still served, and each HTTP answer closes its connection.
func (s *Server) DropReadiness() { s.draining.Store(true) }

// Shutdown closes the port and finishes the requests in progress. If ctx ends
// first, it cuts them off and returns ctx's error. It leaves the router open.
func (s *Server) Shutdown(ctx context.Context) error {
	s.DropReadiness()
	s.stopping.Store(true)
	// Both faces close the listener again, so errors from closing it mean nothing.
	_ = s.listener.Close()

	var grpcErr error
	var faces sync.WaitGroup
	faces.Go(func() { grpcErr = s.grpc.Shutdown(ctx) })
	httpErr := s.http.Shutdown(ctx)
	_ = s.http.Close()
	faces.Wait()
	s.links.Close()
	if httpErr != nil && !errors.Is(httpErr, net.ErrClosed) {
		return httpErr
	}
	return grpcErr
}
