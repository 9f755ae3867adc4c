package peer

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	// maxHandshakes bounds what strangers can hold. Further connections wait in the kernel's backlog.
	maxHandshakes = 512
	// acceptPause lets a shortage of file descriptors pass.
	acceptPause  = 100 * time.Millisecond
	drainTimeout = 2 * time.Second
)

// Server answers on a node's peer port.
type Server struct {
	me      Identity
	raft    func(net.Conn)
	logger  *slog.Logger
	grpc    *grpc.Server
	calls   *callstream.Server
	greeted *handover
	running sync.WaitGroup
}

// Serve takes over listener. Calls go to local, and each Raft connection to raft, which then owns it.
func Serve(listener net.Listener, me Identity, local cluster.Peer, raft func(net.Conn), logger *slog.Logger) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		me: me, raft: raft, logger: logger,
		grpc:    grpc.NewServer(append(callstream.ServerOptions(), grpc.ConnectionTimeout(handshakeTimeout))...),
		calls:   callstream.NewServer(),
		greeted: &handover{Listener: listener, conns: make(chan net.Conn), ctx: ctx, cancel: cancel},
	}
	RegisterNodeServer(s.grpc, &service{local: local, calls: s.calls, logger: logger})
	// It returns once Close stops it, having closed the listener.
	s.running.Go(func() { _ = s.grpc.Serve(s.greeted) })
	s.running.Go(func() { s.acceptAll(ctx, listener) })
	return s
}

// Close frees the port, and finishes the calls in flight, or cancels them if they take too long.
func (s *Server) Close() {
	s.calls.Drain()
	defer time.AfterFunc(drainTimeout, s.grpc.Stop).Stop()
	s.grpc.GracefulStop()
	s.calls.Close()
	s.running.Wait()
}

func (s *Server) acceptAll(ctx context.Context, listener net.Listener) {
	var handshakes errgroup.Group
	handshakes.SetLimit(maxHandshakes)
	for {
		raw, err := listener.Accept()
		if err == nil {
			handshakes.Go(func() error {
				s.route(ctx, raw)
				return nil
			})
		} else if event.Sleep(ctx, acceptPause) != nil {
			_ = handshakes.Wait() // none returns an error
			return
		}
	}
}

func (s *Server) route(ctx context.Context, raw net.Conn) {
	conn, k, err := s.me.accept(ctx, raw)
	switch {
	case err != nil:
		// The dialer reports it. Here it may be any port scan or health check.
		s.logger.Debug("refused a peer connection", "from", raw.RemoteAddr(), "error", err)
	case k == raftKind:
		go s.raft(conn)
	default:
		select {
		case s.greeted.conns <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
}

// handover is the peer port as gRPC sees it: only the connections whose hello asked for calls.
type handover struct {
	net.Listener
	conns  chan net.Conn
	ctx    context.Context // ends with Close
	cancel context.CancelFunc
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.cancel()
	return h.Listener.Close()
}
