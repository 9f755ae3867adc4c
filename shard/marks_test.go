package shard

import (
	"fmt"
	"math"
	"testing"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

// Inboxes remember sequences, so replaying a log must reach the same ones however its changes are packed into marks.
func TestEachChangeTakesASequence(t *testing.T) {
	lastAfter := func(deliveryBytes int) uint64 {
		g := openGroup(t, everySlot)
		for ordinal := uint32(1); ordinal < 1<<stripeBits; ordinal++ {
			must(apply(g, write(&wire.WriteItems{Edits: []*wire.Edit{{Id: fmt.Sprint(ordinal), Ordinal: ordinal, Add: []uint32{10, 11}}}})))
		}
		var through mark.Sequences
		for range 1 << stripeBits {
			must(apply(g, deliver(&wire.Deliver{Cards: g.CollectMarks(mark.Cards, everySlot, &through, 0, deliveryBytes)})))
		}
		return must(g.LastMarks(mark.Changes, everySlot))[place.Stripe(namespace, 0)]
	}
	if singly, together := lastAfter(1), lastAfter(math.MaxInt); singly == 0 || singly != together {
		t.Errorf("the last sequence is %d after cards that came singly, and %d after one delivery", singly, together)
	}
}
