package balance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// eligible returns the nodes that may be given a replica.
func (p *simulation) eligible() []cluster.Member {
	return slices.DeleteFunc(slices.Clone(p.nodes.Members), func(m cluster.Member) bool {
		vacating := m.ID == p.goal.Node && (p.goal.Action == wire.Goal_DRAIN || p.goal.Action == wire.Goal_REMOVE)
		return !m.Up || m.Draining || vacating || slices.Contains(p.layout.Drained, m.ID) || slices.Contains(p.layout.Removed, m.ID)
	})
}

// sharing counts the group's replicas in a zone, apart from that on one node.
func (p *simulation) sharing(group *wire.Layout_Group, zone, apartFrom string) (count int) {
	for _, node := range group.Replicas {
		if node != apartFrom && p.member(node).Zone == zone {
			count++
		}
	}
	return count
}

// successor returns the best node to take over a replica: one in the zone that has
// the fewest of the group's others, and then one that holds the fewest replicas.
func (p *simulation) successor(group *wire.Layout_Group, from string) (best cluster.Member, found bool) {
	free := slices.DeleteFunc(p.eligible(), func(m cluster.Member) bool { return slices.Contains(group.Replicas, m.ID) })
	if len(free) == 0 {
		return best, false
	}
	held, _ := cluster.Load(p.layout)
	return slices.MinFunc(free, func(a, b cluster.Member) int {
		return cmp.Or(p.sharing(group, a.Zone, from)-p.sharing(group, b.Zone, from), held[a.ID]-held[b.ID])
	}), true
}

// replaceDead does what it can: a replica with nowhere to go, or no majority to copy from, stays.
func (p *simulation) replaceDead() {
	for _, group := range p.layout.Groups {
		for _, from := range slices.Clone(group.Replicas) {
			if !slices.Contains(p.nodes.Dead, from) || !p.hasMajority(group.Replicas, "") {
				continue
			}
			if to, found := p.successor(group, from); found {
				p.add(Move{Kind: MoveReplica, Group: group.Id, From: from, To: to.ID})
			}
		}
	}
}

func (p *simulation) vacate() error {
	for _, group := range p.layout.Groups {
		if !slices.Contains(group.Replicas, p.goal.Node) {
			continue
		}
		to, found := p.successor(group, p.goal.Node)
		if !found {
			return fmt.Errorf("%s would be short of a replica: no other node that is up and not drained can take the one on %s. Add a node first",
				cluster.NameGroup(group.Id), cluster.NameOf(p.goal.Node))
		}
		p.add(Move{Kind: MoveReplica, Group: group.Id, From: p.goal.Node, To: to.ID})
	}
	return nil
}

// rebuild begins a replica again where it is, unless that was done after the goal was set.
func (p *simulation) rebuild() error {
	group, node := p.layout.Group(p.goal.Group), p.goal.Node
	if !slices.Contains(group.GetReplicas(), node) || group.JoinedAt(node) > p.goal.Epoch {
		return nil
	}
	if !p.member(node).Up || !p.hasMajority(group.Replicas, node) {
		return fmt.Errorf("%s would have no majority while its replica on %s is rebuilt", cluster.NameGroup(group.Id), cluster.NameOf(node))
	}
	p.add(Move{Kind: MoveReplica, Group: group.Id, From: node, To: node})
	return nil
}

// evenReplicas makes the best move until none is left that spreads a group over
// more zones or, at no cost in zones, narrows a gap between two nodes.
func (p *simulation) evenReplicas() {
	for {
		var best Move
		var bestZones, bestGap int
		held, _ := cluster.Load(p.layout)
		for _, group := range p.layout.Groups {
			for _, from := range slices.Backward(group.Replicas) { // followers first
				to, found := p.successor(group, from)
				if !found || !p.member(from).Up {
					continue
				}
				zones := p.sharing(group, p.member(from).Zone, from) - p.sharing(group, to.Zone, from)
				gap := held[from] - held[to.ID] - 1
				if cmp.Or(zones-bestZones, gap-bestGap) > 0 {
					best, bestZones, bestGap = Move{Kind: MoveReplica, Group: group.Id, From: from, To: to.ID}, zones, gap
				}
			}
		}
		if best.To == "" {
			return
		}
		p.add(best)
	}
}

// evenLeaders passes leadership along chains of groups, from a node that leads many to one that leads at least two fewer.
func (p *simulation) evenLeaders() {
	for moved := true; moved; {
		moved = false
		_, led := cluster.Load(p.layout)
		for _, group := range p.layout.ShardGroups() {
			first := group.Replicas[0]
			if chain := p.chainFrom(first, led[first]-2, led); chain != nil {
				// From the far end, so that no step leaves the leaders less even than it found them.
				for _, move := range slices.Backward(chain) {
					p.add(move)
				}
				moved = true
				break
			}
		}
	}
}

// chainFrom returns the shortest chain of handovers from a node to one that leads at most so many groups.
// It passes over groups without a majority, which would get the whole plan refused.
func (p *simulation) chainFrom(start string, atMost int, led map[string]int) []Move {
	chains := map[string][]Move{start: {}}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		for _, group := range p.layout.ShardGroups() {
			for _, to := range group.Replicas[1:] {
				if group.Replicas[0] != queue[0] || chains[to] != nil || !p.member(to).Up || !p.hasMajority(group.Replicas, "") {
					continue
				}
				chains[to] = append(slices.Clone(chains[queue[0]]), Move{Kind: MoveLeader, Group: group.Id, From: queue[0], To: to})
				if led[to] <= atMost {
					return chains[to]
				}
				queue = append(queue, to)
			}
		}
	}
	return nil
}
