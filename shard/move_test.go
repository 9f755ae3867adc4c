package shard

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

// Slots go back and forth with marks in flight, while every earlier step and page keeps arriving again.
func TestMovesIgnoreLateCommandsAndLeaveNoRows(t *testing.T) {
	random, tags := rand.New(rand.NewPCG(1, 1)), map[uint32][]uint32{}
	from, to := openGroup(t, everySlot), openGroup(t, place.Set{})
	var late []func()
	send := func(g *Group, request *wire.Request) {
		must(apply(g, request))
		late = append(late, func() { _, _ = apply(g, request) })
		for range 5 {
			late[random.IntN(len(late))]()
		}
	}
	relay := func() {
		var through [mark.Hops]mark.Sequences
		send(from, deliver(&wire.Deliver{
			Cards:   from.CollectMarks(mark.Cards, everySlot, &through[mark.Cards], 0, math.MaxInt),
			Changes: from.CollectMarks(mark.Changes, everySlot, &through[mark.Changes], 0, math.MaxInt),
		}))
	}
	work := func() {
		relay()
		for range 5 {
			ordinal := 1 + random.Uint32N(12)
			tags[ordinal] = []uint32{10 + random.Uint32N(3), 10 + random.Uint32N(3)}
			must(apply(from, write(&wire.WriteItems{Edits: []*wire.Edit{{Id: fmt.Sprint(ordinal), Ordinal: ordinal, Replace: true, Add: tags[ordinal]}}})))
		}
	}
	for epoch := uint64(2); epoch < 10; epoch++ {
		step := func(g *Group, state wire.Step_State) {
			send(g, wire.Propose(1, &wire.Command_Step{Step: &wire.Step{Slots: everySlot.Bytes(), Epoch: epoch, State: state}}))
		}
		install := func(g *Group, sequence uint64, page *wire.SlotRows) {
			send(g, wire.Propose(1, &wire.Command_Install{Install: &wire.Install{Epoch: epoch, Sequence: sequence, Rows: page.Rows}}))
		}
		step(to, wire.Step_RECEIVING)
		var page *wire.SlotRows
		for sequence := uint64(1); page.GetLeft() != wire.SlotRows_NOTHING; sequence++ {
			if work(); page.GetLeft() == wire.SlotRows_LITTLE {
				step(from, wire.Step_FROZEN)
			}
			page = must(from.ReadSlots(&wire.ReadSlots{Slots: everySlot.Bytes(), Epoch: epoch, Copy: page.GetCopy(), Sequence: sequence}, epoch))
			install(to, sequence, page)
		}
		if committed := epoch%3 != 0; committed {
			from, to = to, from
		}
		step(from, wire.Step_OWNED)
		step(to, wire.Step_FOREIGN)
		for slot := range uint32(place.Slots) {
			if page := to.ListLeftovers(&wire.ListLeftovers{Slot: slot}); len(page.Rows) > 0 {
				install(to, 0, page)
			}
		}
		exportOf(to) // a checkpoint
		for slot := range uint32(place.Slots) {
			if left := to.ListLeftovers(&wire.ListLeftovers{Slot: slot}).Rows; len(left) > 0 {
				t.Fatalf("epoch %d left %v", epoch, left)
			}
		}
	}
	relay()
	relay()
	checkIndex(t, from, tags)
}
