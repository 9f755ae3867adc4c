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
	"github.com/tagshard/tagshard/raftlog"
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
		for id, r := range *n.replicas.Load() {
			if _, leading := r.log.Leading(); !leading {
				delete(steady, id)
				continue
			}
			group, status := n.cluster.Known().Group(id), r.log.Status()
			if group != nil && outOfLine(group, status) {
				n.realign(ctx, id, r)
			}
			if n.space.Load().shortage != nil {
				n.relieve(ctx, id, r, group, status)
			} else if to := n.successor(group, status); to == "" || to != seatsOf(group)[0] {
				delete(steady, id)
			} else if steady[id]++; steady[id] >= checksFor(id) && n.hasApplied(ctx, id, to, status) {
				delete(steady, id)
				n.transfer(ctx, id, r, to)
			}
		}
	}
}

// relieve gives a group to any replica that has room on its disk.
func (n *Node) relieve(ctx context.Context, id uint32, r *replica, group *wire.Layout_Group, status raftlog.Status) {
	for _, seat := range seatsOf(group) {
		if n.fitToLead(seat, status) && n.hasApplied(ctx, id, seat, status) {
			n.transfer(ctx, id, r, seat)
			return
		}
	}
}

func (n *Node) fitToLead(seat string, status raftlog.Status) bool {
	follower := status.Followers[seat]
	return follower.Voter && follower.CaughtUp && n.mayLead(wire.NodeOf(seat))
}

func (n *Node) realign(ctx context.Context, group uint32, r *replica) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	_, _ = n.reconcile(ctx, group, r, false) // the next check tries again
}

// successor returns the seat of the first other replica that is fit to lead a group, or nothing.
func (n *Node) successor(group *wire.Layout_Group, status raftlog.Status) string {
	for _, seat := range seatsOf(group) {
		if n.fitToLead(seat, status) {
			return seat
		}
	}
	return ""
}

// hasApplied reports whether a follower has applied what its leader had. One that has only
// stored a long log counts as caught up in Raft, but as the leader it could not serve for as long.
// One that is short of disk space says no.
func (n *Node) hasApplied(ctx context.Context, group uint32, seat string, status raftlog.Status) bool {
	if status.AppliedIndex == 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	_, err := n.cluster.Ask(ctx, wire.NodeOf(seat), &wire.Request{Group: group, Op: &wire.Request_AwaitApplied{AwaitApplied: status.AppliedIndex}})
	return err == nil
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
		if to := n.successor(n.cluster.Known().Group(group), r.log.Status()); to != "" {
			transfers.Go(func() { n.transfer(ctx, group, r, to) })
		}
	}
}

// describe returns the node's layout, its view of the groups that it leads and, with the catalog, the jobs that are running.
func (n *Node) describe() *wire.Reply {
	reply := &wire.Reply{Layout: n.cluster.Known()}
	for group, r := range *n.replicas.Load() {
		status := r.log.Status()
		if !status.Leading {
			continue
		}
		led := &wire.Leadership{Group: group, Term: status.Term, Current: []string{n.id}}
		if group == place.Catalog {
			for _, job := range n.catalog.RunningJobs() {
				reply.Jobs = append(reply.Jobs, &wire.Job{Id: job.Id, Goal: job.Goal})
			}
		}
		for seat, follower := range status.Followers {
			if follower.CaughtUp {
				led.Current = append(led.Current, wire.NodeOf(seat))
			}
		}
		reply.Led = append(reply.Led, led)
	}
	return reply
}
