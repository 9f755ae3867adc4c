package wire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tagshard/tagshard/internal/place"
)

// ShardGroups returns every group but the catalog.
func (l *Layout) ShardGroups() []*Layout_Group { return l.Groups[1:] }

// Group returns the group with an id, or nil.
func (l *Layout) Group(id uint32) *Layout_Group {
	for _, group := range l.GetGroups() {
		if group.Id == id {
			return group
		}
	}
	return nil
}

// Replicas returns the replicas of a group, or nil if there is no such group.
func (l *Layout) Replicas(group uint32) []string { return l.Group(group).GetReplicas() }

// SlotsOf returns the slots that a group owns.
func (l *Layout) SlotsOf(group uint32) place.Set {
	var slots place.Set
	for slot, owner := range l.Owners {
		if owner == group {
			slots.Add(place.Slot(slot))
		}
	}
	return slots
}

// Next returns a copy of the layout under the next epoch, for changing.
func (l *Layout) Next() *Layout {
	next := &Layout{}
	data, _ := l.MarshalVT() // neither can fail: every field has generated code
	_ = next.UnmarshalVT(data)
	next.Epoch++
	return next
}

// JoinedAt returns the epoch at which a node joined the group, or zero for a founder.
func (g *Layout_Group) JoinedAt(node string) uint64 {
	for _, arrival := range g.GetArrivals() {
		if arrival.Node == node {
			return arrival.Epoch
		}
	}
	return 0
}

// ForgetArrival drops the record of a node's joining.
func (g *Layout_Group) ForgetArrival(node string) {
	g.Arrivals = slices.DeleteFunc(g.Arrivals, func(arrival *Layout_Arrival) bool { return arrival.Node == node })
}

// Seat returns the Raft id of a node's replica. It is new each time that the node joins the
// group, so a replica that was dropped and begun again is never taken for the voter that it was.
func (g *Layout_Group) Seat(node string) string {
	if epoch := g.JoinedAt(node); epoch != 0 {
		return node + "@" + strconv.FormatUint(epoch, 10)
	}
	return node
}

// NodeOf returns the node that has a seat.
func NodeOf(seat string) string {
	node, _, _ := strings.Cut(seat, "@")
	return node
}

// Staying returns the replicas without one that is leaving.
func (g *Layout_Group) Staying() []string {
	return slices.DeleteFunc(slices.Clone(g.GetReplicas()), func(node string) bool { return node == g.Leaving })
}
