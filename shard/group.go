// Package shard is the state machine of a shard group: the items, stripes and
// homes of the slots that it owns, each kept by a subpackage. Data flows one way,
// from item to stripe to home, through marks that the relay carries.
//
// Everything here is deterministic: no network, clock or randomness. Applying
// a command yields a *wire.Reply or an error, and a refused command changes nothing.
package shard

import (
	"io"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/entry"
	"github.com/tagshard/tagshard/shard/item"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/receipt"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/slot"
	"github.com/tagshard/tagshard/shard/stripe"
	"github.com/tagshard/tagshard/shard/tag"
)

// Group is one replica's state. Its methods are safe for concurrent use.
type Group struct {
	*rows.Store
	// Marked is notified after an entry that may have queued marks.
	Marked event.Signal
	// Reshaped is notified after an entry that may have begun a join.
	Reshaped event.Signal
	// Applying and Searching may be replaced before the group is used.
	Applying, Searching Stopwatch

	slots    *slot.Slots
	keyed    *receipt.Keyed
	items    *item.Items
	stripes  *stripe.Stripes
	homes    *tag.Homes
	entries  *entry.Entries
	outboxes [mark.Hops]*mark.Outbox
	inboxes  [mark.Hops]*mark.Inbox

	delivered    [mark.Hops][]mark.Mark // scratch space for deliver
	decoder      wire.Decoder
	copy         slotCopy
	stripeBits   uint32
	backlogBytes [mark.Hops]atomic.Int64
}

// Merges is what the database of shard groups must be opened with.
var Merges = stripe.Merges

// Open loads a group as of its last checkpoint. A stripe holds 2^stripeBits ordinals.
func Open(db *rows.DB, id, stripeBits uint32) *Group {
	store := db.Store(id)
	g := &Group{Store: store, slots: slot.New(store), keyed: receipt.NewKeyed(store), homes: tag.New(store), stripeBits: stripeBits}
	g.Applying, g.Searching = untimed{}, untimed{}
	g.outboxes = [...]*mark.Outbox{mark.NewOutbox(store, rows.CardOutbox), mark.NewOutbox(store, rows.ChangeOutbox)}
	g.inboxes = [...]*mark.Inbox{mark.NewInbox(store, rows.CardInbox), mark.NewInbox(store, rows.ChangeInbox)}
	recent := receipt.NewRecent(store)
	g.entries = entry.New(store, recent, g.keyed)
	g.items = item.New(store, g.slots, recent, g.keyed, g.outboxes[mark.Cards], stripeBits)
	g.stripes = stripe.New(store, g.outboxes[mark.Changes], stripeBits)
	return g
}

// Apply applies the commands of one log entry, and returns a result for each.
func (g *Group) Apply(index uint64, commands [][]byte) []any {
	results := make([]any, len(commands))
	var marked, reshaped bool
	g.Change(index, commands, func() {
		defer g.Applying.Stop(g.Applying.Start())
		for i, encoded := range commands {
			command := g.decoder.Decode(encoded)
			results[i] = wire.Result(g.apply(index, command))
			marked, reshaped = marked || mayMark(command), reshaped || command.GetReshape() != nil
		}
		g.measureBacklog()
	})
	if marked {
		g.Marked.Notify()
	}
	if reshaped {
		g.Reshaped.Notify()
	}
	return results
}

func mayMark(command *wire.Command) bool {
	switch op := command.GetOp().(type) {
	case *wire.Command_WriteItems, *wire.Command_RestoreSlot, *wire.Command_Resend, *wire.Command_Step:
		return true
	case *wire.Command_Deliver:
		return len(op.Deliver.GetCards()) > 0
	default:
		return false
	}
}

func (g *Group) measureBacklog() {
	for hop, outbox := range g.outboxes {
		g.backlogBytes[hop].Store(int64(outbox.Bytes()))
	}
}

// Restore replaces the state with an exported one, atomically and durably.
func (g *Group) Restore(r io.Reader) error {
	if err := g.Store.Restore(r); err != nil {
		return err
	}
	g.Lock.Lock()
	defer g.Lock.Unlock()
	g.homes.StopDrift()
	g.measureBacklog()
	return nil
}

func (g *Group) apply(index uint64, command *wire.Command) (*wire.Reply, error) {
	switch op := command.GetOp().(type) {
	case *wire.Command_WriteItems:
		return g.editItems(op.WriteItems, g.items.Write)
	case *wire.Command_Deliver:
		return &wire.Reply{}, g.deliver(op.Deliver)
	case *wire.Command_Acknowledge:
		to := place.SetOf(op.Acknowledge.Slots)
		g.outboxes[mark.Cards].Acknowledge(to, op.Acknowledge.CardsThrough)
		g.outboxes[mark.Changes].Acknowledge(to, op.Acknowledge.ChangesThrough)
		return &wire.Reply{}, nil
	case *wire.Command_Claim:
		if err := g.slots.Check(place.Only(place.Key(op.Claim.KeyDigest))); err != nil {
			return nil, err
		}
		return &wire.Reply{Claim: g.keyed.Claim(op.Claim)}, nil
	case *wire.Command_Transact:
		return g.transact(op.Transact)
	case *wire.Command_RestoreSlot:
		return &wire.Reply{}, g.restoreSlot(op.RestoreSlot)
	case *wire.Command_Adopt:
		g.slots.Adopt(place.SetOf(op.Adopt.Slots), op.Adopt.Epoch)
		return &wire.Reply{}, nil
	case *wire.Command_Step:
		return &wire.Reply{}, g.step(op.Step)
	case *wire.Command_Install:
		return &wire.Reply{}, g.install(op.Install)
	case *wire.Command_Reshape:
		return &wire.Reply{}, g.reshape(op.Reshape)
	case *wire.Command_Resend:
		return &wire.Reply{}, g.resend(op.Resend)
	case *wire.Command_Mend:
		return &wire.Reply{}, g.mend(op.Mend)
	case *wire.Command_Fence:
		return &wire.Reply{}, g.slots.Fence(place.SetOf(op.Fence.Slots), op.Fence.DictionaryVersion)
	case *wire.Command_Freeze:
		return g.Freeze(index, op.Freeze, g.keyed.HideExpired), nil
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "a shard group has no command %T", op)
	}
}

// editItems runs every edit of a write, once it is sure that the group owns them all.
func (g *Group) editItems(write *wire.WriteItems, run func(*wire.WriteItems, *wire.Edit) *wire.EditResult) (*wire.Reply, error) {
	if err := g.slots.Check(slotsOf(write)); err != nil {
		return nil, err
	}
	reply := &wire.Reply{Edits: make([]*wire.EditResult, len(write.Edits))}
	for i, edit := range write.Edits {
		reply.Edits[i] = run(write, edit)
	}
	return reply, nil
}

func slotsOf(write *wire.WriteItems) (slots place.Set) {
	for _, edit := range write.Edits {
		slots.Add(place.Item(write.Namespace, edit.Id))
	}
	return slots
}

func (g *Group) deliver(delivery *wire.Deliver) error {
	marks := &g.delivered
	var slots place.Set
	for hop, encoded := range [...][]byte{mark.Cards: delivery.Cards, mark.Changes: delivery.Changes} {
		var err error
		if marks[hop], err = mark.Decode(marks[hop][:0], encoded); err != nil {
			return err
		}
		for _, m := range marks[hop] {
			slots.Add(m.To)
		}
	}
	if err := g.slots.Check(slots); err != nil {
		return err
	}
	g.stripes.Store(g.inboxes[mark.Cards].Take(marks[mark.Cards]))
	g.homes.Store(g.inboxes[mark.Changes].Take(marks[mark.Changes]))
	return nil
}
