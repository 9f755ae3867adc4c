package mesh

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/secret"
	"github.com/tagshard/tagshard/internal/wire"
)

const anyPort = "127.0.0.1:0"

// process is a mesh whose node answers every call with its peer address.
type process struct {
	*Mesh
	mu  sync.Mutex
	log bytes.Buffer
}

func start(t *testing.T, cfg Config) *process {
	t.Helper()
	p := &process{}
	cfg.Gossip, cfg.Peer = cmp.Or(cfg.Gossip, anyPort), cmp.Or(cfg.Peer, anyPort)
	cfg.Logger = slog.New(slog.NewTextHandler(p, nil))
	var err error
	if p.Mesh, err = Open(cfg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	if cfg.ID != "" {
		p.Serve(p, func(conn net.Conn) {
			_, _ = conn.Write([]byte(p.PeerAddr()))
			_ = conn.Close()
		})
	}
	return p
}

func (p *process) Call(context.Context, *wire.Request) (*wire.Reply, error) {
	return &wire.Reply{Rows: [][]byte{[]byte(p.PeerAddr())}}, nil
}

func (p *process) Find(context.Context, *wire.Request, *wire.Found) error { return nil }

func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

func (p *process) timesLogged(text string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Count(p.log.String(), text)
}

func (p *process) seed() []string { return []string{p.GossipAddr()} }

// reaches reports whether a call to other's id is answered by other.
func (p *process) reaches(t *testing.T, other *process) bool {
	peer := p.Peer(other.me.ID)
	if peer == nil {
		return false
	}
	reply, err := peer.Call(t.Context(), &wire.Request{})
	return err == nil && string(reply.Rows[0]) == other.PeerAddr()
}

func (p *process) sees(member cluster.Member) bool { return slices.Contains(p.Nodes(), member) }

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func mustParse(t *testing.T, text string) *secret.Secret {
	t.Helper()
	s, err := secret.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
