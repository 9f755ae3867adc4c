package cluster

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPlanSpreadsReplicasOverZonesAndLeadersOverNodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zoneOf, zones, led := map[string]string{}, map[string]bool{}, map[string]int{}
		var nodes []Member
		for i, zone := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c"}), 1, 9).Draw(t, "zones") {
			id := fmt.Sprint("n", i)
			nodes, zoneOf[id], zones[zone], led[id] = append(nodes, Member{ID: id, Zone: zone}), zone, true, 0
		}
		replicas := rapid.IntRange(1, min(len(nodes), 5)).Draw(t, "replicas")
		layout := Plan(nodes, rapid.IntRange(1, 12).Draw(t, "groups"), replicas)
		for _, group := range layout.Groups {
			spread, distinct := map[string]bool{}, map[string]bool{}
			for _, id := range group.Replicas {
				spread[zoneOf[id]], distinct[id] = true, true
			}
			if len(distinct) != replicas || len(spread) != min(len(zones), replicas) {
				t.Fatalf("group %d is on %v", group.Id, group.Replicas)
			}
		}
		for _, group := range layout.ShardGroups() {
			led[group.Replicas[0]]++
		}
		if counts := slices.Collect(maps.Values(led)); slices.Max(counts)-slices.Min(counts) > 1 {
			t.Fatalf("leaders are spread as %v", led)
		}
	})
}
