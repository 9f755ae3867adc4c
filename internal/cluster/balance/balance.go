// Package balance works out how to get from a layout to a goal. A plan is a pure function
// of those and of the nodes' states, so it can be shown before it runs. Whoever carries
// it out makes one move and plans again, which is how a job survives any crash.
package balance

import (
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Kind says what a move does.
type Kind int

// The kinds of move.
const (
	// AddGroup founds Group, with no slots, on Replicas.
	AddGroup Kind = iota
	// MoveSlots hands Slots from Group to ToGroup.
	MoveSlots
	// DropGroup ends Group, which has no slots.
	DropGroup
	// MoveReplica rebuilds Group's replica on From at To, which may be the same node.
	MoveReplica
	// MoveLeader makes To the replica that should lead Group, in place of From.
	MoveLeader
	// MarkNode records that From is drained, no longer drained, or removed, as Action says.
	MarkNode
)

// Move is one step of a plan.
type Move struct {
	Kind           Kind
	Group, ToGroup uint32
	Slots          []byte
	Replicas       []string
	From, To       string
	Action         wire.Goal_Action
}

// maxRemoved bounds the removed nodes that a layout remembers.
const maxRemoved = 1000

// Apply changes a layout to what it is once the move is done.
func (m Move) Apply(layout *wire.Layout) {
	group := layout.Group(m.Group)
	switch m.Kind {
	case AddGroup:
		layout.Groups, layout.LastGroup = append(layout.Groups, &wire.Layout_Group{Id: m.Group, Replicas: slices.Clone(m.Replicas)}), m.Group
	case MoveSlots:
		for _, slot := range m.Slots {
			layout.Owners[slot] = m.ToGroup
		}
	case DropGroup:
		layout.Groups = slices.DeleteFunc(layout.Groups, func(g *wire.Layout_Group) bool { return g == group })
	case MoveReplica:
		group.Replicas[slices.Index(group.Replicas, m.From)] = m.To
	case MoveLeader:
		i := slices.Index(group.Replicas, m.To)
		group.Replicas[0], group.Replicas[i] = group.Replicas[i], group.Replicas[0]
	case MarkNode:
		layout.Drained = slices.DeleteFunc(layout.Drained, func(node string) bool { return node == m.From })
		switch m.Action {
		case wire.Goal_DRAIN:
			layout.Drained = append(layout.Drained, m.From)
		case wire.Goal_REMOVE:
			layout.Removed = append(layout.Removed[max(0, len(layout.Removed)+1-maxRemoved):], m.From)
		}
	}
}

// Nodes is what is known of the nodes.
type Nodes struct {
	Members []cluster.Member
	// Dead lists the nodes whose replicas should be rebuilt elsewhere.
	Dead []string
}

// simulation tries its moves on a copy of the layout.
type simulation struct {
	layout *wire.Layout
	nodes  Nodes
	goal   *wire.Goal
	moves  []Move
}

// Plan returns the moves that reach a goal, or says why it cannot be reached now.
func Plan(layout *wire.Layout, nodes Nodes, goal *wire.Goal) ([]Move, error) {
	p := &simulation{layout: atRest(layout), nodes: nodes, goal: goal}
	p.replaceDead()
	var err error
	switch goal.GetAction() {
	case wire.Goal_EVEN:
		if err = p.resize(); err == nil {
			p.evenReplicas()
			p.evenLeaders()
		}
	case wire.Goal_DRAIN, wire.Goal_REMOVE:
		if err = p.vacate(); err == nil {
			p.evenLeaders()
			p.mark()
		}
	case wire.Goal_UNDRAIN:
		p.mark()
		p.evenReplicas()
		p.evenLeaders()
	case wire.Goal_REBUILD:
		err = p.rebuild()
	case wire.Goal_HEAL:
		p.evenLeaders()
	}
	if err != nil {
		return nil, err
	}
	return p.moves, p.checkMajorities(atRest(layout))
}

// atRest returns a copy of a layout as it will be once its replica moves are done.
func atRest(layout *wire.Layout) *wire.Layout {
	layout = layout.Next()
	for _, group := range layout.Groups {
		Settle(group)
	}
	return layout
}

// Settle ends a group's replica move. The replica that joined takes the place of the one that left.
func Settle(group *wire.Layout_Group) {
	if group.Joining != "" && group.Leaving != "" {
		group.Replicas = slices.DeleteFunc(group.Replicas, func(node string) bool { return node == group.Joining })
		group.Replicas[slices.Index(group.Replicas, group.Leaving)] = group.Joining
	}
	group.ForgetArrival(group.Leaving)
	group.Replicas, group.Joining, group.Leaving = group.Staying(), "", ""
}

func (p *simulation) add(move Move) {
	move.Apply(p.layout)
	p.moves = append(p.moves, move)
}

func (p *simulation) mark() {
	node, action := p.goal.Node, p.goal.Action
	drained := slices.Contains(p.layout.Drained, node)
	if !slices.Contains(p.layout.Removed, node) && (action == wire.Goal_REMOVE || drained != (action == wire.Goal_DRAIN)) {
		p.add(Move{Kind: MarkNode, From: node, Action: action})
	}
}

// checkMajorities refuses a plan that needs a group, or the catalog, that cannot commit.
func (p *simulation) checkMajorities(start *wire.Layout) error {
	for _, move := range p.moves {
		for _, id := range [...]uint32{place.Catalog, move.Group, move.ToGroup} {
			if replicas := start.Replicas(id); replicas != nil && !p.hasMajority(replicas, "") {
				return fmt.Errorf("%s has lost its majority: of %s, too few are up. Bring them back, or restore a backup", cluster.NameGroup(id), cluster.NamesOf(replicas))
			}
		}
	}
	return nil
}

// hasMajority reports whether most of the replicas are up, not counting one.
func (p *simulation) hasMajority(replicas []string, without string) bool {
	up := 0
	for _, node := range replicas {
		if node != without && p.member(node).Up {
			up++
		}
	}
	return 2*up > len(replicas)
}

func (p *simulation) member(id string) cluster.Member {
	if i := slices.IndexFunc(p.nodes.Members, func(m cluster.Member) bool { return m.ID == id }); i >= 0 {
		return p.nodes.Members[i]
	}
	return cluster.Member{ID: id}
}
