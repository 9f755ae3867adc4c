// Package watermark tells a router how fresh the index is, and makes it fresher.
//
// A round flushes every item slot, then every stripe slot, then takes a barrier
// on each group. Its watermark says that every write acknowledged before the round
// began has passed both hops, and is visible on any replica that has applied the
// barrier's index. Default, token and strong reads differ only in which round they
// accept. Rounds run one at a time, on demand, and all waiting reads share the
// next: a busy router pays for one round in flight, and an idle one for none.
package watermark

import (
	"context"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

// Watermark is the outcome of a round. It is never modified.
type Watermark struct {
	round uint64
	began time.Time
	// passed holds the last sequence of each item slot that has passed both hops.
	passed  mark.Sequences
	indexes map[uint32]uint64
}

// MinIndex returns the log index from which a replica of the group shows all that the watermark covers.
func (w *Watermark) MinIndex(group uint32) uint64 { return w.indexes[group] }

// Reached reports whether the watermark is that of the given round, or a later one.
func (w *Watermark) Reached(round uint64) bool { return w.round >= round }

// Covers reports whether the token's writes are in the index.
func (w *Watermark) Covers(token *Token) bool {
	for _, write := range token.writes {
		if w.passed[write.slot] < write.sequence {
			return false
		}
	}
	return true
}

func runRound(ctx context.Context, c *cluster.Cluster, round uint64, began time.Time) (*Watermark, error) {
	w := &Watermark{round: round, began: began, indexes: map[uint32]uint64{}}
	for hop := range mark.Hops {
		err := c.EverySlot(ctx, func(group uint32, slots []byte) error {
			flush := &wire.Flush{Hop: uint32(hop), Slots: slots}
			reply, err := c.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_Flush{Flush: flush}})
			if err == nil && hop == mark.Cards {
				for _, slot := range slots {
					w.passed[slot] = reply.Numbers[slot]
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	var mu sync.Mutex
	return w, c.EverySlot(ctx, func(group uint32, slots []byte) error {
		reply, err := c.Call(ctx, &wire.Request{Group: group, Op: &wire.Request_Barrier{Barrier: &wire.Barrier{Slots: slots}}})
		mu.Lock()
		defer mu.Unlock()
		w.indexes[group] = max(w.indexes[group], reply.GetNumber())
		return err
	})
}
