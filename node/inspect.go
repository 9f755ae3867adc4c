package node

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/wire"
)

// ticketLife is how long a replica holds a frozen view for a verify that may have gone.
const ticketLife = 30 * time.Second

// freezer is the part of either state machine that compares replicas.
type freezer interface {
	Expect(ticket uint64)
	Forget(ticket uint64)
	FrozenChecksums(ctx context.Context, wanted *wire.Inspect_Checksums) (*wire.Inspection, error)
}

// inspect answers a verify.
func (n *Node) inspect(ctx context.Context, r *replica, inspect *wire.Inspect) (*wire.Reply, error) {
	var machine freezer = n.catalog
	if r.shard != nil {
		machine = r.shard
	}
	var err error
	reply := &wire.Reply{}
	switch op := inspect.Op.(type) {
	case *wire.Inspect_ExpectTicket:
		machine.Expect(op.ExpectTicket)
		time.AfterFunc(ticketLife, func() { machine.Forget(op.ExpectTicket) })
	case *wire.Inspect_Checksums_:
		defer machine.Forget(op.Checksums.Ticket)
		if err = r.log.AwaitApplied(ctx, op.Checksums.Index); err == nil {
			reply.Inspection, err = machine.FrozenChecksums(ctx, op.Checksums)
		}
	default:
		if r.shard == nil {
			return nil, wire.Refuse(wire.Refusal_REJECTED, "it holds no index")
		}
		if _, err = r.log.Barrier(ctx); err == nil {
			reply.Inspection, err = r.shard.Inspect(inspect)
		}
	}
	return reply, err
}
