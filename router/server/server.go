// Package server serves a router's HTTP and gRPC faces on one port.
//
// A connection that opens with the HTTP/2 preface goes to gRPC, and any other to
// net/http, so the HTTP face speaks HTTP/1.1. Passing gRPC through net/http
// would spare the split, but would give up gRPC's own, faster transport.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/soheilhy/cmux"

	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/grpcapi"
	"github.com/tagshard/tagshard/router/httpapi"
)

const (
	// Bodies and answers have no timeout here: an import or export may take hours.
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	acceptPause   = 50 * time.Millisecond
)

// Server is a listening port.
type Server struct {
	listener net.Listener
	http     *http.Server
	grpc     *grpcapi.Server
	stopping atomic.Bool
	failed   chan error
}

// Serve starts serving r on l, which it takes over, and returns at once.
func Serve(l net.Listener, r *router.Router, logger *slog.Logger) *Server {
	s := &Server{
		listener: l,
		http: &http.Server{
			Handler:           httpapi.New(r, httpapi.Options{Logger: logger}),
			ReadHeaderTimeout: headerTimeout,
			IdleTimeout:       idleTimeout,
			ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		},
		grpc:   grpcapi.New(r, logger),
		failed: make(chan error, 1),
	}
	split := cmux.New(l)
	split.SetReadTimeout(headerTimeout)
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

// Shutdown closes the port and finishes the requests in progress. If ctx ends
// first, it cuts them off and returns ctx's error. It leaves the router open.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopping.Store(true)
	// Both faces close the listener again, so errors from closing it mean nothing.
	_ = s.listener.Close()

	var grpcErr error
	var faces sync.WaitGroup
	faces.Go(func() { grpcErr = s.grpc.Shutdown(ctx) })
	httpErr := s.http.Shutdown(ctx)
	_ = s.http.Close()
	faces.Wait()
	if httpErr != nil && !errors.Is(httpErr, net.ErrClosed) {
		return httpErr
	}
	return grpcErr
}
