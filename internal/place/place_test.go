package place

import (
	"fmt"
	"testing"
)

func TestHashesAreThoseOfTheStoredFormat(t *testing.T) {
	if got := fmt.Sprint(Item(1, "PROJ-1"), Item(3, "PROJ-1"), Stripe(1, 45), Home(77), Key([]byte("digest"))); got != "198 196 79 150 20" {
		t.Errorf("got slots %s", got)
	}
}

func TestAssignIsEvenAndMovesFewSlots(t *testing.T) {
	var groups, previous []uint32
	for count := 1; count <= MaxGroups; count++ {
		groups = append(groups, uint32(count))
		owners, held, moved := Assign(groups), map[uint32]int{}, 0
		if previous != nil {
			owners = Reassign(previous, groups)
		}
		for slot, owner := range owners {
			if held[owner]++; previous != nil && previous[slot] != owner {
				moved++
			}
		}
		for _, group := range groups {
			if held[group] > (Slots+count-1)/count {
				t.Errorf("of %d groups, group %d holds %d slots", count, group, held[group])
			}
		}
		if moved > Slots/count {
			t.Errorf("group %d moved %d slots", count, moved)
		}
		previous = owners
	}
}

func TestConsecutiveStripesGoToTheGroupsInTurn(t *testing.T) {
	const run = 32
	groups := []uint32{1, 2, 3, 4, 5, 6, 7, 8}
	for name, owners := range map[string][]uint32{"new": Assign(groups), "grown": Reassign(Assign(groups[:3]), groups)} {
		for first := range uint32(100) {
			stripes := map[uint32]int{}
			for stripe := first; stripe < first+run; stripe++ {
				stripes[owners[Stripe(1, stripe)]]++
			}
			for group, count := range stripes {
				if 2*count > 3*run/len(groups) {
					t.Fatalf("in a %s cluster, group %d has %d of the %d stripes from %d", name, group, count, run, first)
				}
			}
		}
	}
}
