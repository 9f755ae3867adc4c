package hot

import (
	"context"
	"math/rand/v2"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

// join gives a split home its items back. A join that was cut short begins again, under a new attempt.
func (w *Watcher) join(ctx context.Context, home *wire.Heat) error {
	attempt := rand.Uint64()
	step := func(action wire.Reshape_Action, ordinals []byte) error {
		return w.propose(ctx, &wire.Reshape{Term: home.Term, Action: action, Attempt: attempt, Ordinals: ordinals, ExpectedPin: &home.Pin})
	}
	if err := step(wire.Reshape_JOIN, nil); err != nil {
		return err
	}
	// Newer stripes than the home knows of now have only changes that it has yet to take.
	reply, err := w.cluster.CallWithin(ctx, limits.DefaultDeadline, &wire.Request{Group: w.id, Op: &wire.Request_ReadHeat{ReadHeat: &wire.ReadHeat{Terms: []uint32{home.Term}}}})
	if err != nil {
		return err
	}
	err = w.cluster.ReadPostings(ctx, reply.Heats[0], func(items []byte, _ uint64) error { return step(wire.Reshape_FILL, items) })
	if err == nil {
		err = w.flushChanges(ctx)
	}
	if err != nil {
		return err
	}
	return step(wire.Reshape_FINISH, nil)
}

// flushChanges waits for the changes that the postings showed before the home took them. A later split would count those twice.
func (w *Watcher) flushChanges(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	return w.cluster.EverySlot(ctx, func(group uint32, slots []byte) error {
		_, err := w.cluster.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_Flush{Flush: &wire.Flush{Hop: uint32(mark.Changes), Slots: slots}}})
		return err
	})
}
