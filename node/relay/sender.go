package relay

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

const (
	deliveryBytes   = 256 << 10 // for each hop
	deliveryTimeout = 2 * time.Second
	retryPause      = 50 * time.Millisecond

	// restPause spaces deliveries, unless a flush is waiting. Without it senders
	// commit as fast as the disk syncs, a few marks at a time, and take the processor from writes.
	restPause = 8 * time.Millisecond

	// A delivery over bulkBytes earns a longer rest. The larger the next, the more of its changes share a mark.
	bulkBytes = 48 << 10
	// An acknowledgement is logged after this long, or this many bytes of deliveries.
	// Until then the marks take memory, and a new leader would send them again.
	acknowledgeAfter = 200 * time.Millisecond
	acknowledgeBytes = 64 << 10
)

// sender delivers a group's marks for the slots of one destination group.
type sender struct {
	*Relay
	destination uint32
	slots       place.Set
	failing     atomic.Bool

	mu sync.Mutex // only run writes delivered, and reads it freely
	// delivered says, for each hop and source slot, up to where the destination has every mark of its own.
	delivered [mark.Hops]mark.Sequences
}

func (s *sender) run(ctx context.Context) {
	var unacknowledgedBytes int
	var acknowledgeDue <-chan time.Time
	for ctx.Err() == nil {
		marked := s.group.Marked.Next()
		sent, more, err := s.deliver(ctx)
		if pause := s.noteOutcome(ctx, err); err != nil {
			_ = event.Sleep(ctx, pause)
			continue
		}
		if unacknowledgedBytes += sent; unacknowledgedBytes > 0 && acknowledgeDue == nil {
			acknowledgeDue = time.After(acknowledgeAfter)
		}
		acknowledge := unacknowledgedBytes >= acknowledgeBytes
		if !acknowledge && !more {
			if sent > 0 {
				s.rest(ctx, sent)
			}
			select {
			case <-marked:
			case <-acknowledgeDue:
				acknowledge = true
			case <-ctx.Done():
			}
		}
		if acknowledge {
			if acknowledgeDue = nil; s.acknowledge(ctx) == nil {
				unacknowledgedBytes = 0
			}
		}
	}
}

// deliver sends the next marks of both hops as one command, and reports whether more may be waiting.
func (s *sender) deliver(ctx context.Context) (sentBytes int, more bool, err error) {
	next, first := s.delivered, place.Slot(rand.N(place.Slots))
	delivery := &wire.Deliver{
		Cards:   s.group.CollectMarks(mark.Cards, s.slots, &next[mark.Cards], first, deliveryBytes),
		Changes: s.group.CollectMarks(mark.Changes, s.slots, &next[mark.Changes], first, deliveryBytes),
	}
	if sentBytes = len(delivery.Cards) + len(delivery.Changes); sentBytes > 0 {
		ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
		defer cancel()
		reply, err := s.cluster.Call(ctx, wire.Propose(s.destination, &wire.Command_Deliver{Deliver: delivery}))
		if err != nil {
			return 0, false, err
		}
		if reply.CardsDeferred {
			next[mark.Cards], sentBytes, more = s.delivered[mark.Cards], len(delivery.Changes), true
			_ = event.Sleep(ctx, restPause) // a flush must not turn this into a busy loop
		}
	}
	s.mu.Lock()
	s.delivered = next
	s.mu.Unlock()
	s.progress.Notify()
	return sentBytes, more || sentBytes >= deliveryBytes, nil
}

// noteOutcome logs the start and end of an outage, and follows slots that have moved.
// It returns how long to wait after a failure.
func (s *sender) noteOutcome(ctx context.Context, err error) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	if refused, ok := errors.AsType[*cluster.Error](err); ok && refused.Last.Reason == wire.Refusal_WRONG_GROUP {
		ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
		defer cancel()
		_ = s.cluster.Refresh(ctx) // a newer layout restarts the senders; without one, the retry comes here again
		return restPause
	}
	switch was := s.failing.Swap(err != nil); {
	case err != nil && !was:
		s.logger.Warn("index updates are held up", "destination", s.destination, "error", err)
	case err == nil && was:
		s.logger.Info("index updates flow again", "destination", s.destination)
	}
	return retryPause
}

// rest ends at the next multiple of restPause. All senders then deliver together, so that
// their commands share entries, and the groups stop for them at the same time, not in turn.
func (s *sender) rest(ctx context.Context, sentBytes int) {
	pause := restPause
	if sentBytes > bulkBytes {
		pause *= 4
	}
	if hurry := s.hurry.Next(); s.flushes.Load() == 0 {
		select {
		case <-time.After(time.Until(time.Now().Truncate(pause).Add(pause))):
		case <-hurry:
		case <-ctx.Done():
		}
	}
}

func (s *sender) acknowledge(ctx context.Context) error {
	command, err := (&wire.Command{Op: &wire.Command_Acknowledge{Acknowledge: &wire.Acknowledge{
		Slots:          s.slots.Bytes(),
		CardsThrough:   s.delivered[mark.Cards][:],
		ChangesThrough: s.delivered[mark.Changes][:],
	}}}).MarshalVT()
	if err == nil {
		_, err = s.log.Propose(ctx, command)
	}
	return err
}

// reached reports whether the destination has its marks up to the given sequences.
func (s *sender) reached(hop mark.Hop, last *mark.Sequences) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot, sequence := range last {
		if s.delivered[hop][slot] < sequence {
			return false
		}
	}
	return true
}
