package balance_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func members(count, zones int) (nodes []cluster.Member) {
	for i := range count {
		nodes = append(nodes, cluster.Member{ID: fmt.Sprint("n", i), Zone: fmt.Sprint("z", i%zones), Up: true})
	}
	return nodes
}

// carryOut makes one move and plans again, as a job does. It returns how many slots moved.
func carryOut(t *testing.T, layout *wire.Layout, nodes balance.Nodes, goal *wire.Goal) (slots int) {
	t.Helper()
	for range 1000 {
		moves, err := balance.Plan(layout, nodes, goal)
		if err != nil {
			t.Fatal(err)
		}
		if len(moves) == 0 {
			return slots
		}
		moves[0].Apply(layout)
		slots += len(moves[0].Slots)
	}
	t.Fatal("the plan does not end")
	return 0
}

func spread(counts map[string]int, nodes []cluster.Member) int {
	for _, node := range nodes {
		counts[node.ID] += 0
	}
	values := slices.Collect(maps.Values(counts))
	return slices.Max(values) - slices.Min(values)
}

func TestResizingIsEvenAndMovesTheFewestSlots(t *testing.T) {
	random, nodes := rand.New(rand.NewPCG(1, 2)), balance.Nodes{Members: members(5, 1)}
	layout := cluster.Plan(nodes.Members, 3, 3)
	for _, groups := range []int{8, 2, 64, 1, 7, 20, 21, 1 + random.IntN(64), 1 + random.IntN(64), 3} {
		before := layout.Next()
		moved, least := carryOut(t, layout, nodes, &wire.Goal{Groups: uint32(groups)}), 0
		for _, group := range layout.ShardGroups() {
			slots := len(layout.SlotsOf(group.Id).Bytes())
			if slots != place.Slots/groups && slots != place.Slots/groups+1 {
				t.Errorf("of %d groups, group %d has %d slots", groups, group.Id, slots)
			}
			least += max(0, slots-len(before.SlotsOf(group.Id).Bytes()))
		}
		held, led := cluster.Load(layout)
		if len(layout.ShardGroups()) != groups || moved != least || spread(held, nodes.Members) > 1 || spread(led, nodes.Members) > 1 {
			t.Errorf("%d groups of %d, after moving %d slots for %d; replicas %v, leaders %v", len(layout.ShardGroups()), groups, moved, least, held, led)
		}
	}
}

func TestNodesComeAndGoWithinTheirZones(t *testing.T) {
	nodes := balance.Nodes{Members: members(9, 3)}
	layout := cluster.Plan(nodes.Members[:3], 8, 3)
	check := func(used []cluster.Member) {
		t.Helper()
		for _, group := range layout.Groups {
			zones := map[byte]bool{}
			for _, node := range group.Replicas {
				zones[(node[1]-'0')%3] = true
			}
			if len(zones) != 3 {
				t.Errorf("group %d is on %v", group.Id, group.Replicas)
			}
		}
		if held, led := cluster.Load(layout); len(held) != len(used) || spread(led, used) > 1 {
			t.Errorf("replicas %v, leaders %v", held, led)
		}
	}
	carryOut(t, layout, nodes, &wire.Goal{})
	check(nodes.Members)
	carryOut(t, layout, nodes, &wire.Goal{Action: wire.Goal_DRAIN, Node: "n8"})
	carryOut(t, layout, nodes, &wire.Goal{})
	check(nodes.Members[:8])
	nodes.Members[7].Up, nodes.Dead = false, []string{"n7"}
	carryOut(t, layout, nodes, &wire.Goal{Action: wire.Goal_HEAL})
	check(nodes.Members[:7])
	nodes.Members[7].Up, nodes.Dead = true, nil
	carryOut(t, layout, nodes, &wire.Goal{Action: wire.Goal_UNDRAIN, Node: "n8"})
	check(nodes.Members)
}

func TestRefusalsGiveTheReason(t *testing.T) {
	for reason, c := range map[string]struct {
		nodes, down int
		goal        *wire.Goal
	}{
		"no other node that is up and not drained can take the one on n2": {3, 0, &wire.Goal{Action: wire.Goal_REMOVE, Node: "n2"}},
		"a new group needs 3 nodes":                                       {3, 1, &wire.Goal{Groups: 4}},
		"has lost its majority":                                           {4, 2, &wire.Goal{Action: wire.Goal_DRAIN, Node: "n2"}},
		"would have no majority while its replica on n2 is rebuilt":       {3, 1, &wire.Goal{Action: wire.Goal_REBUILD, Node: "n2", Group: 1}},
	} {
		nodes := members(c.nodes, 1)
		layout := cluster.Plan(nodes[:3], 2, 3)
		for i := range c.down {
			nodes[i].Up = false
		}
		if _, err := balance.Plan(layout, balance.Nodes{Members: nodes}, c.goal); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestGroupIDsAreNotReused(t *testing.T) {
	nodes := balance.Nodes{Members: members(3, 1)}
	for _, sizes := range [][]uint32{{4}, {2, 3}} {
		layout := cluster.Plan(nodes.Members, 3, 3)
		for _, groups := range sizes {
			carryOut(t, layout, nodes, &wire.Goal{Groups: groups})
		}
		if newest := layout.Groups[len(layout.Groups)-1].Id; newest != 4 {
			t.Errorf("after %v groups, the newest is %d", sizes, newest)
		}
	}
}

func TestAGroupWithoutAMajorityDoesNotStopOthersHealing(t *testing.T) {
	nodes := balance.Nodes{Members: members(6, 1), Dead: []string{"n0", "n1"}}
	nodes.Members[0].Up, nodes.Members[1].Up = false, false
	layout := &wire.Layout{Groups: []*wire.Layout_Group{
		{Id: 0, Replicas: []string{"n3", "n4", "n5"}},
		{Id: 1, Replicas: []string{"n0", "n1", "n2"}},
		{Id: 2, Replicas: []string{"n0", "n1", "n2"}},
		{Id: 3, Replicas: []string{"n3", "n4", "n0"}},
	}}
	carryOut(t, layout, nodes, &wire.Goal{Action: wire.Goal_HEAL})
	if replicas := layout.Replicas(3); slices.Contains(replicas, "n0") {
		t.Errorf("group 3 is still on %v", replicas)
	}
}
