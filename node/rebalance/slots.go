package rebalance

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tagshard/tagshard/internal/cluster/balance"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// restFactor is how much longer a copy rests than it worked, up to a second. Serving comes first.
	restFactor = 4
	// catchUpPages is how many pages of changes, beyond as many as the rows took, may come before the freeze.
	catchUpPages = 16
)

// moveSlots makes one attempt, up to the catalog's decision. If it stops sooner, finishSlots undoes it.
func (d *driver) moveSlots(ctx context.Context, layout *wire.Layout, planned balance.Move, job *wire.Job) error {
	begun := layout.Next()
	move := &wire.Layout_Move{Slots: planned.Slots, From: planned.Group, To: planned.ToGroup, Epoch: begun.Epoch, Driver: rand.Uint64()}
	begun.Move = move
	if err := d.change(ctx, begun); err != nil {
		return err
	}
	d.reach("receive")
	if err := d.step(ctx, move, move.To, wire.Step_RECEIVING); err != nil {
		return err
	}
	frozenAt, err := d.copySlots(ctx, move, job)
	if err != nil {
		return err
	}
	d.reach("commit")
	committed := begun.Next()
	planned.Apply(committed)
	committed.Move.Decided = true
	if err := d.change(ctx, committed); err != nil {
		return err
	}
	d.reach("activate")
	if err := d.step(ctx, move, move.To, wire.Step_OWNED); err != nil {
		return err
	}
	d.Logger.Info("moved slots", "slots", len(move.Slots), "from", move.From, "to", move.To, "paused", time.Since(frozenAt).Round(100*time.Microsecond))
	return nil
}

// copySlots copies rows while the source serves, then what changed meanwhile, and freezes it only for the last of that.
func (d *driver) copySlots(ctx context.Context, move *wire.Layout_Move, job *wire.Job) (frozenAt time.Time, err error) {
	var page *wire.SlotRows
	for sequence, patience := uint64(1), catchUpPages; page.GetLeft() != wire.SlotRows_NOTHING; sequence++ {
		began := time.Now()
		d.reach("copy")
		read := &wire.ReadSlots{Slots: move.Slots, Epoch: move.Epoch, Copy: page.GetCopy(), Sequence: sequence}
		reply, err := d.call(ctx, &wire.Request{Group: move.From, Op: &wire.Request_ReadSlots{ReadSlots: read}})
		if page = reply.GetSlotRows(); err == nil {
			err = d.install(ctx, move.To, &wire.Install{Epoch: move.Epoch, Sequence: sequence, Rows: page.Rows})
		}
		switch {
		case err != nil || !frozenAt.IsZero():
		case page.Left == wire.SlotRows_ROWS:
			if patience, err = patience+1, d.checkRunning(job); err == nil {
				err = rest(ctx, began)
			}
		case page.Left == wire.SlotRows_CHANGES && patience > 0:
			patience--
		default:
			d.reach("freeze")
			frozenAt = time.Now()
			err = d.step(ctx, move, move.From, wire.Step_FROZEN)
		}
		if err != nil {
			return frozenAt, err
		}
	}
	return frozenAt, nil
}

func rest(ctx context.Context, began time.Time) error {
	return event.Sleep(ctx, min(restFactor*time.Since(began), time.Second))
}

// finishSlots decides against a move that is undecided. Only then does it activate the
// group that the layout names, and clear the other.
func (d *driver) finishSlots(ctx context.Context, layout *wire.Layout) error {
	move, next := layout.Move, layout.Next()
	if !move.Decided {
		next.Move.Decided = true
		return d.change(ctx, next)
	}
	winner, loser := move.From, move.To
	if layout.Owners[move.Slots[0]] == move.To {
		winner, loser = loser, winner
	}
	if err := d.step(ctx, move, winner, wire.Step_OWNED); err != nil {
		return err
	}
	d.reach("drop")
	if err := d.step(ctx, move, loser, wire.Step_FOREIGN); err != nil {
		return err
	}
	for _, slot := range move.Slots {
		if err := d.clearSlot(ctx, loser, move.Epoch, slot); err != nil {
			return err
		}
	}
	d.reach("finish")
	next.Move = nil
	return d.change(ctx, next)
}

func (d *driver) clearSlot(ctx context.Context, group uint32, epoch uint64, slot byte) error {
	for list := (&wire.ListLeftovers{Slot: uint32(slot)}); ; {
		began := time.Now()
		reply, err := d.call(ctx, &wire.Request{Group: group, Op: &wire.Request_ListLeftovers{ListLeftovers: list}})
		if err != nil {
			return err
		}
		page := reply.SlotRows
		if err := d.install(ctx, group, &wire.Install{Epoch: epoch, Rows: page.Rows}); err != nil || page.Left == wire.SlotRows_NOTHING {
			return err
		}
		list = &wire.ListLeftovers{Slot: list.Slot, From: page.Rows[len(page.Rows)-1].Key}
		if err := rest(ctx, began); err != nil {
			return err
		}
	}
}

func (d *driver) step(ctx context.Context, move *wire.Layout_Move, group uint32, state wire.Step_State) error {
	_, err := d.call(ctx, wire.Propose(group, &wire.Command_Step{Step: &wire.Step{Slots: move.Slots, Epoch: move.Epoch, State: state}}))
	return err
}

func (d *driver) install(ctx context.Context, group uint32, install *wire.Install) (err error) {
	if len(install.Rows) > 0 {
		_, err = d.call(ctx, wire.Propose(group, &wire.Command_Install{Install: install}))
	}
	return err
}
