package shard

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// echoingMover moves the slot of one item between two groups. After each command, every
// earlier one arrives again, as a retry or from a deposed leader, and must change nothing.
type echoingMover struct {
	*testing.T
	groups [2]*Group
	slot   place.Slot
	sent   [2][]*wire.Request
	// version counts the item's writes.
	version int
	record  []byte
}

const movedItem = "moved"

func (m *echoingMover) send(to int, request *wire.Request) {
	m.Helper()
	g := m.groups[to]
	if _, err := apply(g, request); err != nil {
		m.Fatalf("%v: %v", request, err)
	}
	m.sent[to] = append(m.sent[to], request)
	want := m.rowsOf(g)
	for _, late := range slices.Backward(m.sent[to]) {
		_, _ = apply(g, late) // a repeat may succeed
		if !bytes.Equal(m.rowsOf(g), want) {
			m.Fatalf("after %v, a late %v changed the slot", request, late)
		}
	}
	owners := 0
	for _, g := range m.groups {
		if record, err := m.read(g); err == nil {
			if owners++; owners > 1 || !bytes.Equal(record, m.record) {
				m.Fatalf("after %v, owner number %d has %q, want %q", request, owners, record, m.record)
			}
		} else if wire.RefusalOf(err).Reason != wire.Refusal_WRONG_GROUP {
			m.Fatal(err)
		}
	}
}

func (m *echoingMover) rowsOf(g *Group) (all []byte) {
	must(0, g.BeginCheckpoint()())
	view := g.View(rows.SlotRange(m.slot))
	defer view.Close()
	for key, value := range view.Rows(rows.SlotRange(m.slot)) {
		all = fmt.Appendf(all, "%q=%q\n", key, value)
	}
	return all
}

func (m *echoingMover) read(g *Group) ([]byte, error) {
	reply, err := find(g.ReadItems, &wire.ReadItems{Namespace: namespace, Ids: []string{movedItem}})
	if err != nil {
		return nil, err
	}
	return reply.Rows[0], nil
}

func (m *echoingMover) write(to int) {
	m.version++
	must(apply(m.groups[to], write(&wire.WriteItems{Edits: []*wire.Edit{{Id: movedItem, Ordinal: 1, Add: []uint32{uint32(10 + m.version)}}}})))
	m.record = bytes.Clone(must(m.read(m.groups[to])))
}

func (m *echoingMover) step(to int, epoch uint64, state wire.Step_State) {
	m.Helper()
	m.send(to, wire.Propose(1, &wire.Command_Step{Step: &wire.Step{Slots: []byte{byte(m.slot)}, Epoch: epoch, State: state}}))
}

func (m *echoingMover) install(to int, install *wire.Install) {
	m.Helper()
	m.send(to, wire.Propose(1, &wire.Command_Install{Install: install}))
}

// move writes the item between pages, so that each page has a newer record than the last.
func (m *echoingMover) move(from int, epoch uint64, commit bool) {
	to := 1 - from
	m.step(to, epoch, wire.Step_RECEIVING)
	for sequence := uint64(1); sequence <= 3; sequence++ {
		if m.write(from); sequence == 3 {
			m.step(from, epoch, wire.Step_FROZEN)
		}
		page := must(m.groups[from].ReadSlots(&wire.ReadSlots{Slots: []byte{byte(m.slot)}, Epoch: epoch, Copy: epoch, Sequence: sequence}, epoch))
		m.install(to, &wire.Install{Epoch: epoch, Sequence: sequence, Rows: page.Rows})
	}
	winner, loser := from, to
	if commit {
		winner, loser = to, from
	}
	m.step(winner, epoch, wire.Step_OWNED)
	m.step(loser, epoch, wire.Step_FOREIGN)
	m.install(loser, &wire.Install{Epoch: epoch, Rows: m.groups[loser].ListLeftovers(&wire.ListLeftovers{Slot: uint32(m.slot)}).Rows})
	m.write(winner)
}

func TestLateAndRepeatedMoveCommandsChangeNothing(t *testing.T) {
	m := &echoingMover{T: t, groups: [2]*Group{openGroup(t, everySlot), openGroup(t, place.Set{})}, slot: place.Item(namespace, movedItem)}
	m.write(0)
	m.move(0, 2, false)
	m.move(0, 3, true)
	m.move(1, 4, false)
	m.move(1, 5, true)
	m.move(0, 6, true)
}
