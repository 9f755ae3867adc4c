package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Layout returns the cached layout, or else the first that a node can give.
func (c *Cluster) Layout(ctx context.Context) (*wire.Layout, error) {
	for try := 0; c.Known() == nil; try++ {
		refusal := c.Discover(ctx)
		// Waiting helps with nodes that are starting, but not with a missing init.
		if refusal != nil && (refusal == ErrNotInitialized && try >= patience || backOff(ctx, try) != nil) {
			return nil, &Error{Group: place.Catalog, Last: refusal}
		}
	}
	return c.Known(), nil
}

// patience is about a second of tries, in which gossip can bring news of an init.
const patience = 40

// ErrNotInitialized means that nodes are up, and none has a layout.
var ErrNotInitialized = wire.Refuse(wire.Refusal_UNAVAILABLE, "the cluster is not initialized; run `tagshard admin init` once")

// Discover asks the nodes for their layouts, and learns the newest.
func (c *Cluster) Discover(ctx context.Context) *wire.Refusal {
	descriptions := c.Describe(ctx)
	switch {
	case c.Known() != nil:
		return nil
	case slices.ContainsFunc(c.members.Nodes(), func(node Member) bool { return node.Cluster != 0 }):
		return wire.Refuse(wire.Refusal_UNAVAILABLE, "no node that has the cluster's layout is reachable")
	case len(descriptions) > 0:
		return ErrNotInitialized
	default:
		return wire.Refuse(wire.Refusal_UNAVAILABLE, "no node is reachable")
	}
}

// rediscoverEvery bounds how often failing requests make a process ask every node.
const rediscoverEvery = 50 * time.Millisecond

// rediscover runs Discover in the background, unless that was done just now.
func (c *Cluster) rediscover() {
	if c.rediscovering.CompareAndSwap(false, true) {
		go func() {
			_ = c.Discover(context.Background())
			time.AfterFunc(rediscoverEvery, func() { c.rediscovering.Store(false) })
		}()
	}
}

// describeTimeout keeps a silent node from holding up a question to all.
const describeTimeout = 750 * time.Millisecond

// Describe asks every node about itself, learns the newest layout, and returns the answers by id.
func (c *Cluster) Describe(ctx context.Context) map[string]*wire.Reply {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	descriptions := map[string]*wire.Reply{}
	for _, node := range c.members.Nodes() {
		asking.Go(func() {
			reply, err := c.Ask(ctx, node.ID, &wire.Request{Op: &wire.Request_DescribeNode{DescribeNode: &wire.Empty{}}})
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				descriptions[node.ID] = reply
				c.Learn(reply.Layout)
			}
		})
	}
	asking.Wait()
	return descriptions
}

// Ask sends a request to one node, once. Its error is a *wire.Refusal.
func (c *Cluster) Ask(ctx context.Context, id string, request *wire.Request) (*wire.Reply, error) {
	peer := c.members.Peer(id)
	if peer == nil {
		return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "node %s is not known to be up", NameOf(id))
	}
	return peer.Call(ctx, request)
}
