// Package relay carries a group's marks to the groups that they are bound for:
// cards to stripes, and changes to homes. It runs while the local replica leads,
// with one sender for each destination, so that a dead group holds up only its own
// traffic. Nothing here is needed for safety: see package mark.
package relay

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/raftlog"
	"github.com/tagshard/tagshard/shard"
	"github.com/tagshard/tagshard/shard/mark"
)

// A hop's backlog slows its writers down past the first size, if every destination
// is taking deliveries. Toward a dead destination it may grow to the second.
const (
	slowBacklogBytes = 8 << 20
	maxBacklogBytes  = 128 << 20
)

// Relay is the relay of one replica.
type Relay struct {
	id      uint32
	group   *shard.Group
	log     *raftlog.Replica
	cluster *cluster.Cluster
	logger  *slog.Logger

	senders atomic.Pointer[[]*sender] // nil unless the replica leads
	// progress is notified after a sender advances, and when senders start or stop.
	progress event.Signal
	// flushes counts the flushes waiting, and hurry is notified as one begins.
	flushes atomic.Int32
	hurry   event.Signal
}

// New returns the relay of a group's local replica.
func New(id uint32, group *shard.Group, log *raftlog.Replica, c *cluster.Cluster, logger *slog.Logger) *Relay {
	return &Relay{id: id, group: group, log: log, cluster: c, logger: logger}
}

// Run relays whenever the replica leads, until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	defer r.progress.Notify()
	r.log.WhileLeading(ctx, func(ctx context.Context) {
		for ctx.Err() == nil {
			r.send(ctx, r.cluster.Known())
		}
	})
}

// send runs a sender for each group until slots move. It begins from the acknowledgements
// in the log, since what earlier senders delivered may have been for other slots.
func (r *Relay) send(ctx context.Context, layout *wire.Layout) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	var senders []*sender
	for _, group := range layout.ShardGroups() {
		if s := (&sender{Relay: r, destination: group.Id, slots: layout.SlotsOf(group.Id)}); s.slots != (place.Set{}) {
			senders = append(senders, s)
			running.Go(func() { s.run(ctx) })
		}
	}
	r.senders.Store(&senders)
	r.progress.Notify()
	_ = r.cluster.LayoutChanged.Await(ctx, func() bool { return !slices.Equal(r.cluster.Known().Owners, layout.Owners) })
	r.senders.Store(nil)
	cancel()
	running.Wait()
	r.progress.Notify()
}

// Flush waits until the marks that the slots hold now, for one hop, are delivered.
// It returns the last sequence of each slot. The caller must have passed a barrier.
func (r *Relay) Flush(ctx context.Context, hop mark.Hop, slots place.Set) (*mark.Sequences, error) {
	last, err := r.group.LastMarks(hop, slots)
	if err != nil {
		return nil, err
	}
	r.flushes.Add(1)
	defer r.flushes.Add(-1)
	r.hurry.Notify()
	var behind *sender
	leading := true
	err = r.progress.Await(ctx, func() bool {
		senders := r.senders.Load()
		if senders == nil {
			_, leading = r.log.Leading()
			return !leading
		}
		for _, behind = range *senders {
			if !behind.reached(hop, last) {
				return false
			}
		}
		return true
	})
	switch {
	case !leading:
		return nil, raftlog.ErrNotLeader
	case err != nil && behind != nil:
		return nil, wire.Refuse(wire.Refusal_BUSY, "its writes have not reached shard group %d", behind.destination)
	default:
		return last, err
	}
}

// Congested reports whether commands that add to a hop's backlog must wait.
func (r *Relay) Congested(hop mark.Hop) bool {
	backlog := r.group.BacklogBytes(hop)
	if backlog <= slowBacklogBytes || backlog > maxBacklogBytes {
		return backlog > maxBacklogBytes
	}
	if senders := r.senders.Load(); senders != nil {
		for _, s := range *senders {
			if s.failing.Load() {
				return false
			}
		}
	}
	return true
}
