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
		if count <= 8 && moved > 2*Slots/count {
			t.Errorf("group %d moved %d slots", count, moved)
		}
		previous = owners
	}
}
