package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Error is the failure of a request that is not worth, or has no time for, another try.
type Error struct {
	Group uint32
	// Last is why the last try failed.
	Last *wire.Refusal
	// MayHaveApplied says that some try left the outcome of a command unknown.
	MayHaveApplied bool
}

func (e *Error) Error() string {
	if e.Last == ErrNotInitialized {
		return e.Last.Detail
	}
	return NameGroup(e.Group) + ": " + e.Last.Detail
}

// NameGroup returns what messages call a group.
func NameGroup(id uint32) string {
	if id == place.Catalog {
		return "the catalog"
	}
	return fmt.Sprintf("shard group %d", id)
}

// Call sends a request to its group. Every command is safe to repeat. Its error is an *Error.
func (c *Cluster) Call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	return retry(ctx, c, request, Peer.Call)
}

// CallWithin is Call for background work, whose context has no deadline.
func (c *Cluster) CallWithin(ctx context.Context, timeout time.Duration, request *wire.Request) (*wire.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.Call(ctx, request)
}

// Find is Call for ReadItems, ReadHomes or SearchStripes. It replaces what found holds, and leaves it empty if it fails.
func (c *Cluster) Find(ctx context.Context, request *wire.Request, found *wire.Found) error {
	found.Reset()
	request.WitnessSeat, request.WitnessTerm = "", 0
	if c.witness != nil && request.GetReadItems() != nil {
		request.WitnessSeat, request.WitnessTerm = c.witness(request.Group)
	}
	_, err := retry(ctx, c, request, func(peer Peer, ctx context.Context, request *wire.Request) (*wire.Found, error) {
		err := peer.Find(ctx, request, found)
		if err != nil {
			found.Reset()
		}
		return found, err
	})
	return err
}

func retry[T any](ctx context.Context, c *Cluster, request *wire.Request,
	send func(Peer, context.Context, *wire.Request) (T, error),
) (answer T, err error) {
	mayHaveApplied := false
	if _, err := c.Layout(ctx); err != nil {
		return answer, err
	}
	for try := 0; ; try++ {
		to := c.view.Load().routes[request.Group]
		if to == nil {
			return answer, &Error{Group: request.Group, Last: wire.Refuse(wire.Refusal_WRONG_GROUP, "it no longer exists"), MayHaveApplied: mayHaveApplied}
		}
		guess := to.leader.Load()
		replica := to.replicas[guess]
		if try == 0 && to.local && request.MinIndex != 0 && request.AnyReplicaMayAnswer() {
			guess, replica = -1, c.self
		}
		if peer := c.members.Peer(replica); peer == nil {
			err = wire.Refuse(wire.Refusal_UNAVAILABLE, "no replica is reachable")
		} else if answer, err = send(peer, ctx, request); err == nil {
			return answer, nil
		}
		refusal := wire.RefusalOf(err)
		if try >= len(to.replicas)-1 && (refusal.Reason == wire.Refusal_NOT_LEADER || refusal.Reason == wire.Refusal_UNAVAILABLE) {
			c.rediscover() // the group may have moved, or ended
		}
		mayHaveApplied = mayHaveApplied || refusal.Reason == wire.Refusal_OUTCOME_UNKNOWN
		if !to.redirect(guess, refusal) || backOff(ctx, try-len(to.replicas)+1) != nil {
			return answer, &Error{Group: request.Group, Last: refusal, MayHaveApplied: mayHaveApplied}
		}
	}
}

// redirect learns from the refusal of the replica at guess, and reports whether to try again.
func (r *route) redirect(guess int32, refusal *wire.Refusal) bool {
	switch refusal.Reason {
	case wire.Refusal_BUSY:
		return true
	case wire.Refusal_NOT_LEADER, wire.Refusal_UNAVAILABLE, wire.Refusal_OUTCOME_UNKNOWN:
		next := int32(slices.Index(r.replicas, refusal.Leader))
		if next < 0 {
			next = (guess + 1) % int32(len(r.replicas))
		}
		r.leader.CompareAndSwap(guess, next)
		return true
	default:
		return false
	}
}

// backOff waits longer after each failure, counted from zero. Before that it does not wait.
func backOff(ctx context.Context, failures int) error {
	if failures < 0 {
		return ctx.Err()
	}
	longest := time.Millisecond << min(failures, 5)
	return event.Sleep(ctx, longest/2+rand.N(longest/2))
}
