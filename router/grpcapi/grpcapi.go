// Package grpcapi is the router's gRPC face, which the Go SDK speaks. It only
// translates: the router validates and performs every operation.
//
// A stream's key is checked before the stream is read, and again for each call.
// Each call stream has one router session, so a stream's index reads can
// include its earlier writes without any token passing through the client.
package grpcapi

import (
	"context"
	"net"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/metrics"
)

const (
	maxStreams = 4096
	// maxMessageBytes has room for the longest query of an export. Calls and uploads travel in far smaller pieces.
	maxMessageBytes = 8 << 20
	maxHeaderBytes  = 64 << 10
)

// Options bounds what clients can hold. Every field is required.
type Options struct {
	Pool *capacity.Pool
	// Handshake is how long a connection may take to begin, and Stall is as capacity.DefaultStall.
	Handshake, Stall time.Duration
}

// Server serves one router over gRPC.
type Server struct {
	grpc  *grpc.Server
	calls *callstream.Server
}

// service implements the methods of service.proto.
type service struct {
	api.UnimplementedTagshardServer
	router    *router.Router
	links     *links.Service
	access    *auth.Guard
	calls     *callstream.Server
	recorders recorders
	pool      *capacity.Pool
	stall     time.Duration
	streams   *semaphore.Weighted
}

// New returns a server for r.
func New(r *router.Router, shortener *links.Service, access *auth.Guard, requests *metrics.Requests, bounds Options) *Server {
	methods := &service{
		router: r, links: shortener, access: access, recorders: newRecorders(requests),
		pool: bounds.Pool, stall: bounds.Stall, streams: semaphore.NewWeighted(maxStreams),
	}
	methods.calls = callstream.NewAdmittingServer(admission{bounds.Pool, methods.recorders.unknown})
	options := append(callstream.ServerOptions(), grpc.StreamInterceptor(methods.admitStream), grpc.UnaryInterceptor(refuseUnary), grpc.InTapHandle(makeCancelable),
		grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.ConnectionTimeout(bounds.Handshake))
	s := &Server{grpc: grpc.NewServer(options...), calls: methods.calls}
	api.RegisterTagshardServer(s.grpc, methods)
	return s
}

// Serve accepts connections until l fails or the server shuts down.
func (s *Server) Serve(l net.Listener) error { return s.grpc.Serve(l) }

// Shutdown sends clients elsewhere and finishes the requests in progress. If
// ctx ends first, it cancels them and returns ctx's error. Either way, nothing
// is using the router when it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	s.calls.Drain()
	inTime := context.AfterFunc(ctx, s.grpc.Stop)
	s.grpc.GracefulStop()
	s.calls.Close()
	if !inTime() {
		return ctx.Err()
	}
	return nil
}
