// Package mesh is how the processes of a cluster find and reach each other. It
// keeps a link (package peer) to each node that it hears of (package gossip).
//
// A node is known by its id and its cluster's; addresses may change at any time.
// Without a secret, nothing is bound, advertised or joined beyond loopback.
package mesh

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/mesh/gossip"
	"github.com/tagshard/tagshard/internal/cluster/mesh/peer"
	"github.com/tagshard/tagshard/internal/secret"
)

// Config describes this process.
type Config struct {
	// ID is "name/suffix" for a node, and empty for a router.
	ID   string
	Zone string
	// Cluster is zero until it is known.
	Cluster uint64
	// Gossip and Peer are the HOST:PORT to bind. Port 0 picks a free one. A router has no Peer.
	Gossip, Peer string
	// Advertise is the host at which others reach both ports, looked up once. It
	// defaults to the host that is bound or, for a wildcard, to the private IP.
	Advertise string
	// Join lists gossip addresses. They may be down, or this process's own, and
	// a name may stand for several.
	Join []string
	// Secret is nil in open mode.
	Secret *secret.Secret
	Logger *slog.Logger
}

// Mesh implements [cluster.Members]. It is safe for concurrent use.
type Mesh struct {
	me       peer.Identity
	logger   *slog.Logger
	gossip   *gossip.Gossip
	listener net.Listener // nil in a router
	peerAddr string
	view     atomic.Pointer[view]
	local    atomic.Pointer[cluster.Peer]

	mu     sync.Mutex // orders Serve and Close
	server *peer.Server
	closed bool
}

// view is immutable. Its links are those of its nodes, but for this process's own.
type view struct {
	nodes []cluster.Member
	links map[string]*peer.Link
}

// Open binds the ports and starts to gossip. It does not wait for any other process.
func Open(cfg Config) (*Mesh, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	at, err := cfg.locate("gossip", cfg.Gossip)
	if err != nil {
		return nil, err
	}
	m := &Mesh{logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))}
	m.view.Store(&view{})
	if cfg.ID != "" {
		if err := m.listen(cfg); err != nil {
			return nil, err
		}
	}
	config := gossip.Config{
		Self: cluster.Member{ID: cfg.ID, Zone: cfg.Zone, PeerAddr: m.peerAddr, Cluster: cfg.Cluster},
		Bind: at.bind, Advertise: at.advertise, Join: slices.Clone(cfg.Join), Logger: m.logger, Changed: m.relink,
	}
	if cfg.Secret != nil {
		config.Key = cfg.Secret.GossipKey()
	}
	m.gossip = gossip.New(config)
	m.me = peer.Identity{ID: cfg.ID, Cluster: m.gossip.Cluster, Secret: cfg.Secret}
	if err := m.gossip.Start(); err != nil {
		m.stopServing()
		return nil, fmt.Errorf("the gossip address %q: %w", cfg.Gossip, err)
	}
	return m, nil
}

func (m *Mesh) listen(cfg Config) error {
	at, err := cfg.locate("peer", cfg.Peer)
	if err != nil {
		return err
	}
	if m.listener, err = net.Listen("tcp", at.bind.String()); err != nil {
		return fmt.Errorf("the peer address %q: %w", cfg.Peer, err)
	}
	m.peerAddr = netip.AddrPortFrom(at.advertise, m.listener.Addr().(*net.TCPAddr).AddrPort().Port()).String()
	return nil
}

// relink makes the view match what gossip knows. Gossip calls it one change at a time.
func (m *Mesh) relink(nodes []gossip.Process) {
	last, next := m.view.Load(), &view{links: make(map[string]*peer.Link, len(nodes))}
	for _, node := range nodes {
		next.nodes = append(next.nodes, node.Member)
		target := peer.Target{Addr: node.PeerAddr, Process: node.Name, Up: node.Up}
		if link := last.links[node.ID]; link != nil {
			link.Retarget(target)
			next.links[node.ID] = link
		} else if node.ID != m.me.ID {
			next.links[node.ID] = peer.NewLink(m.me, node.ID, target, m.gossip.Rejoin, m.logger)
		}
	}
	m.view.Store(next)
	for id, link := range last.links {
		if next.links[id] == nil {
			link.Close()
		}
	}
}

// Serve starts answering on a node's peer port. Calls go to local, and each Raft
// connection to raft, on a goroutine of its own. Call it once.
func (m *Mesh) Serve(local cluster.Peer, raft func(net.Conn)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		m.local.Store(&local)
		m.server = peer.Serve(m.listener, m.me, local, raft, m.logger)
	}
}

// DialRaft connects to the Raft side of a node's peer port. The context bounds only the dialing.
func (m *Mesh) DialRaft(ctx context.Context, id string) (net.Conn, error) {
	link := m.view.Load().links[id]
	if link == nil {
		return nil, fmt.Errorf("node %s has no known address", cluster.NameOf(id))
	}
	return link.DialRaft(ctx)
}

// Peer returns the way to a node, or nil. For this process's own id, that is what Serve was given.
func (m *Mesh) Peer(id string) cluster.Peer {
	if id == m.me.ID {
		if local := m.local.Load(); local != nil {
			return *local
		}
	} else if link := m.view.Load().links[id]; link != nil {
		return link
	}
	return nil
}

// Nodes returns the nodes heard of, this one included, in order of id. A departed
// node is listed as down until another takes its name, or many more have departed.
func (m *Mesh) Nodes() []cluster.Member { return slices.Clone(m.view.Load().nodes) }

// SetCluster says which cluster this process belongs to. It does not wait for the network.
func (m *Mesh) SetCluster(id uint64) { m.gossip.SetCluster(id) }

// SetDraining tells the others that this node is about to stop.
func (m *Mesh) SetDraining() { m.gossip.SetDraining() }

// GossipAddr returns the address that others can join.
func (m *Mesh) GossipAddr() string { return m.gossip.Addr() }

// PeerAddr returns the advertised address of the peer port, or "" in a router.
func (m *Mesh) PeerAddr() string { return m.peerAddr }

// Failed delivers one error if the process must stop: an earlier live node has its name.
func (m *Mesh) Failed() <-chan error { return m.gossip.Failed() }

// Close finishes the calls that it is answering, for a bounded time, then leaves
// the gossip and fails its own calls. Raft connections are their takers' to close.
func (m *Mesh) Close() error {
	m.stopServing()
	err := m.gossip.Close()
	for _, link := range m.view.Load().links {
		link.Close()
	}
	return err
}

func (m *Mesh) stopServing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	if m.server != nil {
		m.server.Close()
	} else if m.listener != nil {
		_ = m.listener.Close() // it fails only if it is closed already
	}
}
