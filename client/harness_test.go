package client_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func serve(t testing.TB, r *router.Router) (addr string, s *server.Server) {
	l := listen(t)
	s = server.Serve(l, r, server.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	return l.Addr().String(), s
}

func connect(t testing.TB, addrs ...string) *client.Client {
	t.Helper()
	c, err := client.New(addrs)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// newClient returns a client of a new, empty index.
func newClient(t testing.TB) *client.Client {
	addr, _ := serve(t, routertest.New(t))
	return connect(t, addr)
}

// must unwraps a result that the test needs.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func wantError(t *testing.T, err error, kinds ...error) {
	t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			t.Errorf("got error %v, want %v", err, kind)
		}
	}
}

func names(tags []client.TagRef) (list []string) {
	for _, tag := range tags {
		list = append(list, tag.Name)
	}
	return list
}

func ids(page client.Page) (list []string) {
	for _, hit := range page.Items {
		list = append(list, hit.ID)
	}
	return list
}

// proxy forwards loopback connections, and can lose what the server sends back.
type proxy struct {
	addr string
	mute atomic.Bool

	mu    sync.Mutex
	conns []net.Conn
}

func newProxy(t *testing.T, target string) *proxy {
	l := listen(t)
	p := &proxy{addr: l.Addr().String()}
	t.Cleanup(p.cut)
	go func() {
		for {
			front, err := l.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", target)
			if err != nil {
				_ = front.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, front, back)
			p.mu.Unlock()
			go func() { _, _ = io.Copy(back, front); _ = back.Close() }()
			go func() { _, _ = io.Copy(mutable{front, &p.mute}, back); _ = front.Close() }()
		}
	}()
	return p
}

// cut closes the open connections, and forwards all of the next ones.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
	p.mute.Store(false)
}

type mutable struct {
	w    io.Writer
	mute *atomic.Bool
}

func (m mutable) Write(p []byte) (int, error) {
	if m.mute.Load() {
		return len(p), nil
	}
	return m.w.Write(p)
}

// startExampleServer is for examples, which have no testing.T.
func startExampleServer() (addr string, stop func()) {
	ctx, logger := context.Background(), slog.New(slog.DiscardHandler)
	n := must(node.OpenAlone(ctx, node.Config{Dir: "data", FS: vfs.NewMem(), Logger: logger}, 0))
	r := router.New(n.Cluster())
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	s := server.Serve(l, r, server.Options{Logger: logger})
	return l.Addr().String(), func() {
		_ = s.Shutdown(ctx)
		r.Close()
		_ = n.Close()
	}
}

func exampleClient() (c *client.Client, stop func()) {
	addr, stopServer := startExampleServer()
	c = must(client.New([]string{addr}))
	return c, func() {
		_ = c.Close()
		stopServer()
	}
}
