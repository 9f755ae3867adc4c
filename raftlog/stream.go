package raftlog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// pooledConns is the idle connections kept to a peer: one each for entries,
// heartbeats, read rounds and commit announcements.
const pooledConns = 4

func newTransport(s *stream, timeout time.Duration, logger *raftLogger) *raft.NetworkTransport {
	transport := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:  s,
		Logger:  logger,
		MaxPool: pooledConns,
		// Pipelined replication can wedge, and one entry is in flight anyway.
		MaxRPCsInFlight:         1,
		Timeout:                 timeout,
		MsgpackUseNewTimeFormat: true,
	})
	// A snapshot gets one timeout for each of these, to be sent and restored.
	transport.TimeoutScale = 1 << 20
	return transport
}

type direction bool

const (
	accepted direction = false
	dialed   direction = true
)

// stream is one group's raft.StreamLayer. It tracks its connections, because
// Raft's transport closes neither accepted ones nor those in the midst of a call.
type stream struct {
	network  *Network
	group    uint32
	id       string
	incoming chan net.Conn
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc

	mu    sync.Mutex
	conns map[*streamConn]direction
}

func openStream(network *Network, group uint32, id string) (*stream, error) {
	if network == nil {
		network = NewNetwork(dialNobody)
	}
	network.mu.Lock()
	defer network.mu.Unlock()
	if network.streams[group] != nil {
		return nil, fmt.Errorf("group %d is already on this network", group)
	}
	s := &stream{network: network, group: group, id: id, incoming: make(chan net.Conn), conns: map[*streamConn]direction{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	network.streams[group] = s
	return s, nil
}

// Dial connects to a server. Its Raft address is its id.
func (s *stream) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	conn, err := s.network.dial(ctx, string(id))
	if err != nil {
		return nil, dialError{err}
	}
	conn = s.track(conn, dialed)
	if err := writePrefix(conn, s.group, string(id)); err != nil {
		return nil, dialError{errors.Join(err, conn.Close())}
	}
	return conn, nil
}

// dialError tells a peer that cannot be reached from a connection gone stale.
type dialError struct{ error }

func (s *stream) deliver(conn net.Conn) {
	select {
	case s.incoming <- s.track(conn, accepted):
	case <-s.ctx.Done():
	}
}

func (s *stream) Accept() (net.Conn, error) {
	select {
	case conn := <-s.incoming:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *stream) Addr() net.Addr { return serverAddr(s.id) }

// Close is called once, by the transport.
func (s *stream) Close() error {
	s.network.mu.Lock()
	delete(s.network.streams, s.group)
	s.network.mu.Unlock()
	s.cancel()
	s.hangUp(accepted)
	s.hangUp(dialed)
	return nil
}

// track returns conn wrapped, and already closed if the stream is.
func (s *stream) track(conn net.Conn, d direction) net.Conn {
	tracked := &streamConn{Conn: conn, stream: s}
	s.mu.Lock()
	s.conns[tracked] = d
	s.mu.Unlock()
	if s.ctx.Err() != nil {
		_ = tracked.Close()
	}
	return tracked
}

// hangUp closes the open connections of one direction. It does not wait, since
// closing a TLS connection writes to it.
func (s *stream) hangUp(d direction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn, connDirection := range s.conns {
		if connDirection == d {
			go func() { _ = conn.Close() }()
		}
	}
}

type streamConn struct {
	net.Conn
	stream *stream
}

func (c *streamConn) Close() error {
	c.stream.mu.Lock()
	delete(c.stream.conns, c)
	c.stream.mu.Unlock()
	return c.Conn.Close()
}

type serverAddr string

func (serverAddr) Network() string  { return "raftlog" }
func (a serverAddr) String() string { return string(a) }
