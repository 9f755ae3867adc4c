package node

import (
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/wire"
)

// transact commits a transaction of entries, stamped with the leader's time.
func (r *replica) transact(ctx context.Context, t *wire.Transact) (*wire.Reply, error) {
	if r.shard.Full() {
		return nil, errBacklog
	}
	return r.propose(ctx, &wire.Command{Op: &wire.Command_Transact{Transact: &wire.Transact{
		Slot: t.Slot, Once: t.Once, Expect: t.Expect, Set: t.Set, Add: t.Add, Answer: t.Answer, NowUnixMs: time.Now().UnixMilli(),
		DictionaryVersion: t.DictionaryVersion,
	}}})
}
