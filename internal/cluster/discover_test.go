package cluster

import (
	"testing"

	"github.com/tagshard/tagshard/internal/wire"
)

// gossiped is a script whose nodes gossip has told of.
type gossiped struct {
	script
	nodes []Member
}

func (g gossiped) Nodes() []Member { return g.nodes }

func TestAnEmptyNodeAsksForInitOnlyIfGossipKnowsNoCluster(t *testing.T) {
	onlySelfAnswers := script(func(node string, _ *wire.Request) (*wire.Reply, error) {
		if node != "self" {
			return nil, wire.Refuse(wire.Refusal_UNAVAILABLE, "unreachable")
		}
		return &wire.Reply{}, nil
	})
	for othersCluster, wantInit := range map[uint64]bool{0: true, 7: false} {
		c := New("self", gossiped{onlySelfAnswers, []Member{{ID: "other", Cluster: othersCluster}, {ID: "self"}}})
		if refusal := c.Discover(t.Context()); refusal == nil || (refusal == ErrNotInitialized) != wantInit {
			t.Errorf("with another node in cluster %d: got %v", othersCluster, refusal)
		}
	}
}
