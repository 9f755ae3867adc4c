// Package gossip tells each process which nodes exist, where they listen and
// whether they seem to be up. It carries nothing that correctness depends on.
//
// Memberlist binds a name to an address until it has declared the holder dead,
// which would keep a restarted node out for seconds. So each process gossips under
// a random name, with its node id as metadata, and the newest process of an id
// speaks for it. Invariants:
//   - Members of another cluster are never listed.
//   - Of two live processes with one node name, the later to start withdraws.
package gossip

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
)

const (
	gossipInterval = 100 * time.Millisecond
	// leaveTimeout is a few rounds of gossip. Whoever misses them finds out by probing.
	leaveTimeout    = 3 * gossipInterval
	exchangeTimeout = 2 * time.Second
)

// Config describes this process.
type Config struct {
	// Self has no ID in a router. Its texts must fit memberlist's 512 bytes of metadata.
	Self      cluster.Member
	Bind      netip.AddrPort
	Advertise netip.Addr
	Join      []string
	// Key encrypts gossip. Without one, only loopback addresses are joined.
	Key    []byte
	Logger *slog.Logger
	// Changed gets the nodes, in order of id, after each change. It must not block or call back.
	Changed func(nodes []Process)
}

// Gossip is this process's part in the gossip.
type Gossip struct {
	config  Config
	list    *memberlist.Memberlist
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup
	failed  chan error
	leave   func() error
	changed event.Signal
	doubted atomic.Bool
	doubt   event.Signal // notified when doubted is set

	mu       sync.Mutex // never held while calling memberlist
	roster   roster
	attempts map[any]bool // the names being looked up, and the addresses being joined
	warned   map[string]time.Time
}

// New returns a process that is not gossiping yet.
func New(config Config) *Gossip {
	g := &Gossip{config: config, failed: make(chan error, 1), attempts: map[any]bool{}, warned: map[string]time.Time{}}
	g.roster = roster{self: Process{Member: config.Self, Name: rand.Text(), startedNanos: time.Now().UnixNano()}, live: map[string]Process{}}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.leave = sync.OnceValue(func() error {
		_ = g.list.Leave(leaveTimeout) // a courtesy, which fails whenever others are leaving too
		return g.list.Shutdown()
	})
	return g
}

// Start binds the gossip port, and joins in the background. If it succeeds, call Close.
func (g *Gossip) Start() (err error) {
	self, d, c := g.self(), delegate{g}, memberlist.DefaultLANConfig()
	c.Name, c.SecretKey = self.Name, g.config.Key
	c.BindAddr, c.BindPort = g.config.Bind.Addr().String(), int(g.config.Bind.Port())
	c.AdvertiseAddr, c.AdvertisePort = g.config.Advertise.String(), c.BindPort
	c.GossipInterval, c.TCPTimeout = gossipInterval, exchangeTimeout
	c.EnableCompression = false // it costs more than these small messages save
	c.Delegate, c.Events, c.Alive, c.Merge, c.Logger = d, d, d, d, log.New(d, "", 0)
	if g.list, err = memberlist.Create(c); err != nil {
		g.cancel()
		return err
	}
	// Create has filled in the port, if it was zero.
	g.update(func(r *roster) { r.self.addr = netip.AddrPortFrom(g.config.Advertise, uint16(c.AdvertisePort)) })
	g.running.Go(g.keepJoining)
	g.running.Go(func() { g.keepAnnouncing(self.Member) })
	g.running.Go(g.watchRivals)
	return nil
}

// Addr returns the address that others join.
func (g *Gossip) Addr() string { return g.self().addr.String() }

// Cluster returns this process's cluster, or zero.
func (g *Gossip) Cluster() uint64 { return g.self().Cluster }

// SetCluster announces this process's cluster. It does not wait for the network.
func (g *Gossip) SetCluster(id uint64) { g.update(func(r *roster) { r.join(id) }) }

// SetDraining announces that this process is about to stop.
func (g *Gossip) SetDraining() { g.update(func(r *roster) { r.self.Draining = true }) }

// Failed delivers the reason if this process has withdrawn from the gossip.
func (g *Gossip) Failed() <-chan error { return g.failed }

// Close tells the others that this process is leaving, and frees the port.
func (g *Gossip) Close() error {
	g.mu.Lock() // so that no call of Changed is under way, or follows
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
	return g.leave()
}

func (g *Gossip) self() Process {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.roster.self
}

func (g *Gossip) update(change func(*roster)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() == nil {
		change(&g.roster)
		g.config.Changed(g.roster.nodes())
		g.changed.Notify()
	}
}

// keepAnnouncing spreads each change to this process's metadata.
func (g *Gossip) keepAnnouncing(announced cluster.Member) {
	for g.changed.Await(g.ctx, func() bool { return g.self().Member != announced }) == nil {
		announced = g.self().Member
		_ = g.list.UpdateNode(time.Nanosecond) // the broadcast goes on after the wait times out
	}
}

// watchRivals withdraws this process if an earlier one with its node name still
// answers. A record alone proves nothing: it outlives a process that was killed.
func (g *Gossip) watchRivals() {
	var rivals []Process
	found := func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		rivals = g.roster.rivals()
		return len(rivals) > 0
	}
	for g.changed.Await(g.ctx, found) == nil {
		for _, rival := range rivals {
			if _, err := g.list.Ping(rival.Name, net.UDPAddrFromAddrPort(rival.addr)); err == nil {
				g.failed <- fmt.Errorf("another node named %q is running, with gossip address %s; stop it, or give this node a different --id",
					cluster.NameOf(rival.ID), rival.addr)
				g.cancel()
				_ = g.leave() // Close reports it
				return
			}
		}
		if event.Sleep(g.ctx, gossipInterval) != nil {
			return
		}
	}
}
