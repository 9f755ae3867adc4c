// Package verify compares replicas with each other, and the index with the item
// records, while the cluster serves.
//
// Replicas are compared by checksums taken at one point of their log. The index is
// then checked on the leaders, hop by hop: both sides are surveyed a page at a time
// into a balance, and what that leaves in doubt is looked up on the other side. So time
// is linear, memory is fixed, and one request is in flight.
//
// A lookup that fails may have met a mark on its way, so it only makes a suspect.
// That is a difference if its source, the record or card, is the same before a
// watermark round and after a second lookup. Every read is behind a barrier and
// versions only rise, so a healthy cluster never shows one.
package verify

import (
	"cmp"
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/watermark"
)

const (
	// stepTimeout bounds each request, with its retries, and each round.
	stepTimeout = limits.IndexLag
	// suspectsPerRound is how many suspects share a recheck.
	suspectsPerRound = 2048
)

// run is one verify.
type run struct {
	cluster    *cluster.Cluster
	watermarks *watermark.Tracker
	stripeBits uint32
	result     *api.VerifyResult
	damage     damage
	// undecided says that replicas differ, and none has a majority on its side.
	undecided bool
}

// Run verifies the cluster. It fails unless it could check everything.
func Run(ctx context.Context, c *cluster.Cluster, watermarks *watermark.Tracker) (*api.VerifyResult, error) {
	r, err := pass(ctx, c, watermarks)
	if err != nil {
		return nil, err
	}
	return r.result, nil
}

func pass(ctx context.Context, c *cluster.Cluster, watermarks *watermark.Tracker) (*run, error) {
	step, cancel := context.WithTimeout(ctx, limits.DefaultDeadline)
	defer cancel()
	unrefreshed := c.Refresh(step)
	if c.Known() == nil {
		return nil, unrefreshed
	}
	r := &run{cluster: c, watermarks: watermarks, stripeBits: c.Known().StripeBits, result: &api.VerifyResult{}}
	r.damage.stripes, r.damage.homes = map[[2]uint32]*wire.Mend{}, map[uint32]bool{}
	// If the catalog has lost its majority, the last layout still shows which node to name.
	if err := cmp.Or(r.compareReplicas(ctx), unrefreshed); err != nil {
		return nil, err
	}
	for _, check := range []func(context.Context) error{r.checkItems, r.checkStripes, r.checkTerms} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	r.result.Ok = r.result.Differences == 0
	return r, nil
}

// call sends a request to its group's leader.
func (r *run) call(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r.cluster.CallWithin(ctx, stepTimeout, request)
}

func inspection(group uint32, inspect *wire.Inspect) *wire.Request {
	return &wire.Request{Group: group, Op: &wire.Request_Inspect{Inspect: inspect}}
}

// settle returns once every mark that exists now has passed both hops.
func (r *run) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	_, err := r.watermarks.Await(ctx, r.watermarks.NextRound())
	return err
}

// lookUp puts each question to the owner of its slot, a group at a time, and returns the answers in order.
func lookUp[Q, A any](ctx context.Context, r *run, questions []Q, slotOf func(Q) place.Slot,
	ask func([]Q) *wire.Inspect, unpack func(*wire.Inspection) []A,
) ([]A, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var inTurn sync.Mutex
	answers := make([]A, len(questions))
	slotAt := func(i int) place.Slot { return slotOf(questions[i]) }
	return answers, r.cluster.Scatter(ctx, cluster.Waiting, len(questions), slotAt, func(group uint32, keys []int) error {
		inTurn.Lock()
		defer inTurn.Unlock()
		share := make([]Q, len(keys))
		for i, key := range keys {
			share[i] = questions[key]
		}
		reply, err := r.call(ctx, inspection(group, ask(share)))
		if err != nil {
			return err
		}
		for i, answer := range unpack(reply.Inspection) {
			answers[keys[i]] = answer
		}
		return nil
	})
}

// suspects holds what failed a lookup, until there is enough to be worth a round.
type suspects[T any] struct {
	waiting []T
	recheck func([]T) error
}

func (s *suspects[T]) add(suspect T) error {
	if s.waiting = append(s.waiting, suspect); len(s.waiting) < suspectsPerRound {
		return nil
	}
	return s.finish(nil)
}

// finish rechecks those that wait, unless the search for them has failed.
func (s *suspects[T]) finish(failed error) error {
	waiting := s.waiting
	if s.waiting = nil; failed != nil || len(waiting) == 0 {
		return failed
	}
	return s.recheck(waiting)
}

// whileUnchanged reads the sources of suspects, lets their marks arrive, calls look,
// and reads them again. It returns each source, or nil for one that has changed.
func (r *run) whileUnchanged(ctx context.Context, read func() ([]*wire.Summary, error), look func() error) ([]*wire.Summary, error) {
	sources, err := read()
	if err != nil {
		return nil, err
	}
	if err := r.settle(ctx); err != nil {
		return nil, err
	}
	if err := look(); err != nil {
		return nil, err
	}
	after, err := read()
	if err != nil {
		return nil, err
	}
	for i := range sources {
		if sources[i].Checksum != after[i].Checksum {
			sources[i] = nil
		}
	}
	return sources, nil
}
