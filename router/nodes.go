package router

import (
	"context"
	"slices"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// callRoll returns the nodes that gossip knows, and by id what each says of itself. Only those
// that answer are up, since gossip takes seconds to tell of one that has died.
func (r *Router) callRoll(ctx context.Context) ([]cluster.Member, map[string]*wire.Reply) {
	descriptions, members := r.cluster.Describe(ctx), slices.Clone(r.cluster.Members().Nodes())
	for i, member := range members {
		members[i].Up = descriptions[member.ID] != nil
	}
	return members, descriptions
}

// findNode returns the id that a name has. Of a wiped node's two, it is the one that is up, or else one that holds replicas.
func findNode(layout *wire.Layout, members []cluster.Member, name string) (id string) {
	held, _ := cluster.Load(layout)
	for _, member := range withReplicaHolders(layout, members) {
		switch {
		case cluster.NameOf(member.ID) != name:
		case member.Up:
			return member.ID
		case id == "" || held[member.ID] > held[id]:
			id = member.ID
		}
	}
	return id
}

// withReplicaHolders returns the cluster's nodes: the members that were not removed, and any others that the layout names.
func withReplicaHolders(layout *wire.Layout, members []cluster.Member) []cluster.Member {
	members = slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool { return slices.Contains(layout.GetRemoved(), m.ID) })
	for _, id := range layout.GetDrained() {
		members = append(members, cluster.Member{ID: id})
	}
	for _, group := range layout.GetGroups() {
		for _, id := range group.Replicas {
			members = append(members, cluster.Member{ID: id})
		}
	}
	return members
}
