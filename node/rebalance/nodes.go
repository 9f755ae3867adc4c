package rebalance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/wire"
)

// announceTimeout keeps a silent node from holding up a move.
const announceTimeout = 500 * time.Millisecond

func (d *driver) isUp(id string) bool {
	return slices.ContainsFunc(d.Cluster.Members().Nodes(), func(m cluster.Member) bool { return m.ID == id && m.Up })
}

// announce gives the layout to the nodes that lack it, unless slots may be frozen.
// Routers learn of it when a group refuses them.
func (d *driver) announce(ctx context.Context, layout *wire.Layout) {
	if layout.Move != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	members := d.Cluster.Members().Nodes()
	epochs := make([]uint64, len(members))
	var asking sync.WaitGroup
	for i, member := range members {
		if epochs[i] = d.told[member.ID]; member.Up && epochs[i] < layout.Epoch {
			asking.Go(func() {
				reply, _ := d.Cluster.Ask(ctx, member.ID, &wire.Request{Op: &wire.Request_Found{Found: layout}})
				epochs[i] = reply.GetLayout().GetEpoch()
			})
		}
	}
	asking.Wait()
	clear(d.told)
	for i, member := range members {
		d.told[member.ID] = epochs[i]
	}
}

// wiped reports whether another node that is up has this one's name.
func wiped(id string, members []cluster.Member) bool {
	return slices.ContainsFunc(members, func(m cluster.Member) bool {
		return m.Up && m.ID != id && cluster.NameOf(m.ID) == cluster.NameOf(id)
	})
}

// survey times the nodes that are down. One is dead after DeadAfter, or as soon as it is seen to be wiped.
func (d *driver) survey(layout *wire.Layout) balance.Nodes {
	nodes := balance.Nodes{Members: d.Cluster.Members().Nodes()}
	held, _ := cluster.Load(layout)
	maps.DeleteFunc(d.downSince, func(id string, _ time.Time) bool { return held[id] == 0 || d.isUp(id) })
	for id := range held {
		if d.isUp(id) {
			continue
		}
		if d.downSince[id].IsZero() {
			d.downSince[id] = time.Now()
		}
		if wiped(id, nodes.Members) || time.Since(d.downSince[id]) >= d.DeadAfter {
			nodes.Dead = append(nodes.Dead, id)
		}
	}
	return nodes
}

// heal starts a job if a dead node has a replica that can be rebuilt.
func (d *driver) heal(ctx context.Context, layout *wire.Layout, nodes balance.Nodes) (started bool, err error) {
	if len(nodes.Dead) == 0 {
		return false, nil
	}
	goal := &wire.Goal{Action: wire.Goal_HEAL}
	if moves, err := balance.Plan(layout, nodes, goal); err != nil || len(moves) == 0 || moves[0].Kind != balance.MoveReplica {
		return false, nil //nolint:nilerr // nothing can be done until a node comes back, or is added
	}
	d.Logger.Warn("rebuilding the replicas of dead nodes", "nodes", nodes.Dead)
	reply, err := d.call(ctx, wire.Rebalance(goal, time.Now()))
	return len(reply.GetJobs()) > 0, err
}
