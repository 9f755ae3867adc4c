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

	"google.golang.org/grpc"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links"
	"github.com/tagshard/tagshard/router/metrics"
)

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
}

// New returns a server for r.
func New(r *router.Router, shortener *links.Service, access *auth.Guard, requests *metrics.Requests) *Server {
	methods := &service{router: r, links: shortener, access: access, calls: callstream.NewServer(), recorders: newRecorders(requests)}
	options := append(callstream.ServerOptions(), grpc.StreamInterceptor(methods.admitStream), grpc.UnaryInterceptor(refuseUnary))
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
