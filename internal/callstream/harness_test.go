package callstream

import (
	"context"
	"net"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

var callsMethod = grpc.StreamDesc{StreamName: "Calls", ClientStreams: true, ServerStreams: true}

// testServer is a Server behind real gRPC on loopback.
type testServer struct {
	*Server
	grpc *grpc.Server
	open Opener
}

func startServer(t testing.TB, handle Handler) *testServer {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &testServer{Server: NewServer(), grpc: grpc.NewServer(ServerOptions()...)}
	method := callsMethod
	method.Handler = func(_ any, stream grpc.ServerStream) error {
		return s.Serve(stream.Context(), &grpc.GenericServerStream[Frame, Frame]{ServerStream: stream}, handle)
	}
	s.grpc.RegisterService(&grpc.ServiceDesc{ServiceName: "test", Streams: []grpc.StreamDesc{method}}, nil)
	go func() { _ = s.grpc.Serve(l) }()

	conn, err := grpc.NewClient(l.Addr().String(), append(DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		t.Fatal(err)
	}
	s.open = func(ctx context.Context) (Stream, error) {
		stream, err := conn.NewStream(ctx, &callsMethod, "/test/Calls")
		return &grpc.GenericClientStream[Frame, Frame]{ClientStream: stream}, err
	}
	t.Cleanup(func() {
		_ = conn.Close()
		s.grpc.Stop()
		s.Close()
	})
	return s
}

func connect(t testing.TB, servers ...Opener) *Client {
	c := NewClient(servers...)
	t.Cleanup(c.Close)
	return c
}

func echo(_ context.Context, request, _ []byte) []byte { return request }

// distant is a deadline that no passing test reaches.
func distant() time.Time { return time.Now().Add(time.Minute) }

// gate is a handler that echoes, but holds the request "hold" until it is opened.
type gate struct {
	held   chan struct{}
	opened chan struct{}
}

func newGate() *gate {
	return &gate{held: make(chan struct{}, 2*windowCalls), opened: make(chan struct{})}
}

func (g *gate) handle(ctx context.Context, request, _ []byte) []byte {
	if string(request) == "hold" {
		g.held <- struct{}{}
		select {
		case <-g.opened:
		case <-ctx.Done():
		}
	}
	return request
}

// hold starts n calls, and returns once the gate holds them all.
func (g *gate) hold(ctx context.Context, c *Client, n int) <-chan error {
	outcomes := make(chan error, n)
	for range n {
		go func() {
			_, err := c.Call(ctx, distant(), []byte("hold"))
			outcomes <- err
		}()
	}
	for range n {
		<-g.held
	}
	return outcomes
}
