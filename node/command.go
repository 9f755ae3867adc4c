package node

import (
	"context"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard/mark"
)

var errBacklog = wire.Refuse(wire.Refusal_BUSY, "it is working off a backlog of writes")

// command puts a command in the log, unless the leader can answer it without, or must hold it back.
func (r *replica) command(ctx context.Context, command *wire.Command) (*wire.Reply, error) {
	if _, leading := r.log.Leading(); !leading {
		return nil, raftlog.ErrNotLeader
	}
	switch {
	case r.shard != nil && command.GetWriteItems() != nil:
		return r.writeItems(ctx, command)
	case r.shard != nil && command.GetDeliver() != nil:
		return r.deliver(ctx, command.GetDeliver())
	case r.shard != nil && command.GetTransact() != nil:
		return r.transact(ctx, command.GetTransact())
	case r.shard != nil && command.GetRestoreSlot() != nil:
		return r.restoreSlot(ctx, command)
	case r.shard != nil && command.GetInstall() != nil && r.shard.Full():
		return nil, errBacklog
	default:
		return r.propose(ctx, command)
	}
}

func (r *replica) propose(ctx context.Context, command *wire.Command) (*wire.Reply, error) {
	encoded, err := command.MarshalVT()
	if err != nil {
		return nil, err
	}
	result, err := r.log.Propose(ctx, encoded)
	if err != nil {
		return nil, err
	}
	return wire.Unpack(result)
}

// writeItems answers at once the edits that need an ordinal, and commits the others.
// It stamps the command with the time.
func (r *replica) writeItems(ctx context.Context, command *wire.Command) (*wire.Reply, error) {
	if r.shard.Full() || r.relay.Congested(mark.Cards) {
		return nil, errBacklog
	}
	write := command.GetWriteItems()
	write.NowUnixMs = time.Now().UnixMilli()
	answers, err := r.shard.ScreenItems(write)
	if err == nil && answers == nil {
		return r.propose(ctx, command)
	}
	reply := &wire.Reply{Edits: answers}
	if err != nil || !slices.Contains(answers, nil) {
		return reply, err
	}
	ready := &wire.WriteItems{
		Namespace: write.Namespace, Request: write.Request, Claim: write.Claim, User: write.User,
		WantRecords: write.WantRecords, DictionaryVersion: write.DictionaryVersion, NowUnixMs: write.NowUnixMs,
	}
	for i, edit := range write.Edits {
		if reply.Edits[i] == nil {
			ready.Edits = append(ready.Edits, edit)
		}
	}
	committed, err := r.propose(ctx, &wire.Command{Op: &wire.Command_WriteItems{WriteItems: ready}})
	if err != nil {
		return nil, err
	}
	results := committed.Edits
	for i := range reply.Edits {
		if reply.Edits[i] == nil {
			reply.Edits[i], results = results[0], results[1:]
		}
	}
	return reply, nil
}

// deliver holds back cards, which make more marks, but never changes, which make
// none: two groups that each waited for the other to drain would wait for ever.
func (r *replica) deliver(ctx context.Context, delivery *wire.Deliver) (*wire.Reply, error) {
	deferred := len(delivery.Cards) > 0 && (r.shard.Full() || r.relay.Congested(mark.Changes))
	if deferred {
		delivery = &wire.Deliver{Changes: delivery.Changes}
	}
	var err error
	if delivery.SizeVT() > 0 {
		_, err = r.propose(ctx, &wire.Command{Op: &wire.Command_Deliver{Deliver: delivery}})
	}
	return &wire.Reply{CardsDeferred: deferred}, err
}
