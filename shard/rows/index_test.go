package rows

import (
	"math/rand/v2"
	"testing"

	"github.com/tagshard/tagshard/internal/place"
)

func TestTheKeysOfOneGroupSpreadOverAnIndex(t *testing.T) {
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(place.Slots)
	for _, slots := range []int{1, 32, 85, 128} {
		x := index[uint32, struct{}]{hash: func(term uint32) uint64 { return uint64(term) }}
		x.clear()
		for term := range uint32(100_000) {
			if shuffled[place.Home(term)] < slots {
				x.add(&entry[uint32, struct{}]{key: term})
			}
		}
		cells, passed := *x.cells.Load(), 0
		for i := range cells {
			if e := cells[i].Load(); e != nil {
				passed += (i - x.home(e.key, len(cells))) & (len(cells) - 1)
			}
		}
		if passed > x.count {
			t.Errorf("with %d slots, finding %d entries passes over %d others", slots, x.count, passed)
		}
	}
}
