// Package cluster gets a request to the replica that can answer it, for routers
// and nodes alike. It caches the layout and each group's leader, and retries across
// elections and moves until the request's deadline. What it caches is only a hint:
// a replica refuses a request that is not its to answer.
package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Peer is a node, in this process or another. Its errors are *wire.Refusal.
type Peer interface {
	Call(ctx context.Context, request *wire.Request) (*wire.Reply, error)
	// Find answers ReadItems, ReadHomes or SearchStripes, by appending to found.
	Find(ctx context.Context, request *wire.Request, found *wire.Found) error
}

// Member is a node, as it describes itself.
type Member struct {
	// ID names the node's replicas in Raft and in the layout. It is the name that the
	// operator gave it, a slash, and a suffix that is new with each data directory.
	ID   string
	Zone string
	// PeerAddr is where it listens now. Addresses may change; ids do not.
	PeerAddr string
	// Cluster is zero until the node has a layout.
	Cluster  uint64
	Draining bool
	Up       bool
}

// NameOf returns the operator's name for the node with an id.
func NameOf(id string) string {
	name, _, _ := strings.Cut(id, "/")
	return name
}

// NamesOf is NameOf for a list.
func NamesOf(ids []string) (names []string) {
	for _, id := range ids {
		names = append(names, NameOf(id))
	}
	return names
}

// Members finds the nodes.
type Members interface {
	// Peer returns nil for an id that it has no address for.
	Peer(id string) Peer
	// Nodes returns the nodes heard of, up or not, in order of id.
	Nodes() []Member
	// SetCluster says which cluster this process belongs to, so that others are refused.
	SetCluster(cluster uint64)
}

// Cluster is one process's view of the cluster.
type Cluster struct {
	// LayoutChanged is notified after a newer layout is learned.
	LayoutChanged event.Signal

	self    string
	members Members
	witness Witness
	view    atomic.Pointer[view]
	mu      sync.Mutex // held to replace the view

	rediscovering atomic.Bool
}

type view struct {
	layout *wire.Layout
	routes map[uint32]*route
	remote bool // some shard group has no replica here
}

// route is the way to one group.
type route struct {
	replicas []string
	local    bool
	leader   atomic.Int32 // an index into replicas: the best guess
}

// Witness returns the seat and the Raft term of this process's replica of a group, if it has one.
type Witness func(group uint32) (seat string, term uint64)

// VouchWith makes reads of items carry the word of the node's own replicas, which spares a leader
// asking them. Call it before the first request.
func (c *Cluster) VouchWith(witness Witness) { c.witness = witness }

// New returns a view through members. Self is the id of the node in this process, if there is one.
func New(self string, members Members) *Cluster {
	c := &Cluster{self: self, members: members}
	c.view.Store(&view{})
	return c
}

// Known returns the cached layout, or nil.
func (c *Cluster) Known() *wire.Layout { return c.view.Load().layout }

// AllLocal reports whether this process has a replica of every shard group.
func (c *Cluster) AllLocal() bool { return !c.view.Load().remote }

// Self returns the id of the node in this process, or nothing.
func (c *Cluster) Self() string { return c.self }

// Members returns the nodes' directory.
func (c *Cluster) Members() Members { return c.members }

// Refresh asks the catalog for the layout.
func (c *Cluster) Refresh(ctx context.Context) error {
	reply, err := c.Call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ReadLayout{ReadLayout: &wire.Empty{}}})
	if err == nil {
		c.Learn(reply.Layout)
	}
	return err
}

// Learn caches a layout, unless a newer one is cached, or one of another cluster.
func (c *Cluster) Learn(layout *wire.Layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.Known(); layout.GetEpoch() <= known.GetEpoch() || known != nil && layout.Cluster != known.Cluster {
		return
	}
	c.members.SetCluster(layout.Cluster)
	next := &view{layout: layout, routes: map[uint32]*route{}}
	for _, group := range layout.Groups {
		to := &route{replicas: group.Replicas, local: slices.Contains(group.Replicas, c.self) && c.self != group.Joining}
		if last := c.view.Load().routes[group.Id]; last != nil {
			to.leader.Store(int32(max(0, slices.Index(to.replicas, last.replicas[last.leader.Load()]))))
		}
		next.routes[group.Id], next.remote = to, next.remote || !to.local && group.Id != place.Catalog
	}
	c.view.Store(next)
	c.LayoutChanged.Notify()
}
