package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	balanceEvery = 500 * time.Millisecond
	// steadyChecks is how many checks in a row a replica must pass before it is given
	// leadership. A node that keeps failing then causes no elections, and gossip has
	// had time to tell of one that is draining.
	steadyChecks    = 6
	transferTimeout = 2 * time.Second
)

// balanceLeaders returns each group that the node leads to the group's first
// replica. Layouts rotate those over the nodes, which spreads the leaders' work.
func (n *Node) balanceLeaders(ctx context.Context) {
	steady := map[uint32]int{}
	for event.Sleep(ctx, balanceEvery) == nil {
		for group, r := range *n.replicas.Load() {
			preferred := n.cluster.Known().Replicas(group)[0]
			if _, leading := r.log.Leading(); !leading || !r.log.Status().Followers[preferred].CaughtUp || !n.mayLead(preferred) {
				steady[group] = 0
			} else if steady[group]++; steady[group] >= checksFor(group) {
				steady[group] = 0
				n.transfer(ctx, group, r, preferred)
			}
		}
	}
}

// checksFor gives the catalog longer. Each of its leaders holds changes up for one lease, and two such waits in a row would outlast a request.
func checksFor(group uint32) int {
	if group == place.Catalog {
		return steadyChecks + int(wire.LeaseTime/balanceEvery)
	}
	return steadyChecks
}

func (n *Node) mayLead(id string) bool {
	return slices.ContainsFunc(n.cluster.Members().Nodes(), func(m cluster.Member) bool { return m.ID == id && m.Up && !m.Draining })
}

func (n *Node) transfer(ctx context.Context, group uint32, r *replica, to string) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	if err := r.log.TransferLeadership(ctx, to); err != nil {
		n.config.Logger.Warn("could not hand over leadership", "group", group, "to", cluster.NameOf(to), "error", err)
	}
}

// handOver gives away each group that the node leads, if another replica can take it.
func (n *Node) handOver(ctx context.Context) {
	var transfers sync.WaitGroup
	defer transfers.Wait()
	for group, r := range *n.replicas.Load() {
		followers := r.log.Status().Followers
		successors := slices.DeleteFunc(slices.Clone(n.cluster.Known().Replicas(group)), func(id string) bool {
			return !followers[id].CaughtUp || !n.mayLead(id)
		})
		if len(successors) > 0 {
			transfers.Go(func() { n.transfer(ctx, group, r, successors[0]) })
		}
	}
}

// describe returns the node's layout, its view of the groups that it leads and, with the catalog, how many jobs are running.
func (n *Node) describe() *wire.Reply {
	reply := &wire.Reply{Layout: n.cluster.Known()}
	for group, r := range *n.replicas.Load() {
		status := r.log.Status()
		if !status.Leading {
			continue
		}
		led := &wire.Leadership{Group: group, Term: status.Term, Current: []string{n.id}}
		if group == place.Catalog {
			reply.Number = uint64(len(n.catalog.RunningJobs()))
		}
		for id, follower := range status.Followers {
			if follower.CaughtUp {
				led.Current = append(led.Current, id)
			}
		}
		reply.Led = append(reply.Led, led)
	}
	return reply
}
