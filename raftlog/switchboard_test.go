package raftlog

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
)

// switchboard connects nodes by id, and cuts or freezes the links between them.
type switchboard struct {
	mu        sync.Mutex
	addresses map[string]string
	isolated  map[string]bool
	frozen    map[string]chan struct{}
}

func newSwitchboard() *switchboard {
	return &switchboard{
		addresses: map[string]string{}, isolated: map[string]bool{},
		frozen: map[string]chan struct{}{},
	}
}

func (s *switchboard) listen(t testing.TB, id string, network *Network) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addresses[id] = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go network.Handle(conn)
		}
	}()
	return unlisting{listener, s, id}
}

// unlisting forgets a closed port, which another process may be given next.
type unlisting struct {
	net.Listener
	board *switchboard
	id    string
}

func (l unlisting) Close() error {
	l.board.mu.Lock()
	defer l.board.mu.Unlock()
	delete(l.board.addresses, l.id)
	return l.Listener.Close()
}

var errCut = errors.New("the link is cut")

func (s *switchboard) dialer(from string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, to string) (net.Conn, error) {
		s.mu.Lock()
		address := s.addresses[to]
		s.mu.Unlock()
		if address == "" || s.isIsolated(from) || s.isIsolated(to) {
			return nil, errCut
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return link{conn, s, from, to}, nil
	}
}

func (s *switchboard) setIsolated(id string, isolated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isolated[id] = isolated
}

func (s *switchboard) isIsolated(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isolated[id]
}

// freezeReplies holds back the replies that id has been sent, until thaw.
func (s *switchboard) freezeReplies(t testing.TB, id string) (thaw func()) {
	thawed := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen[id] = thawed
	thaw = sync.OnceFunc(func() { close(thawed) })
	t.Cleanup(thaw)
	return thaw
}

type link struct {
	net.Conn
	board    *switchboard
	from, to string
}

func (l link) Write(p []byte) (int, error) {
	if l.board.isIsolated(l.from) || l.board.isIsolated(l.to) {
		return 0, errCut
	}
	return l.Conn.Write(p)
}

func (l link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	l.board.mu.Lock()
	thawed := l.board.frozen[l.from]
	l.board.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
	return n, err
}
