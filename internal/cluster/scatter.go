package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// Work says what a scatter's requests spend their time on.
type Work bool

const (
	// Waiting is for commits and barriers: groups are always asked in parallel.
	Waiting Work = false
	// Reading is for reads of the index. Local replicas are asked in turn, since
	// most answer in less time than it takes to hand work to another goroutine.
	Reading Work = true
)

// share is the keys that one group owns, and the outcome of asking it.
type share struct {
	group uint32
	keys  []int
	err   error
}

// Scatter calls ask once for each group that owns any of the keys 0 to count-1,
// with that group's keys in ascending order, and possibly in parallel. The list is only lent. Keys that
// a group refuses as not its own are asked again under a newer layout. It fails
// if any group does, so that an answer is never silently partial.
func (c *Cluster) Scatter(ctx context.Context, work Work, count int, slotOf func(key int) place.Slot,
	ask func(group uint32, keys []int) error,
) error {
	if _, err := c.Layout(ctx); err != nil {
		return err
	}
	space := scatters.Get().(*scatter)
	defer scatters.Put(space)
	space.keys = space.keys[:0]
	for key := range count {
		space.keys = append(space.keys, key)
	}
	mayHaveApplied := false
	for try := 0; ; try++ {
		current := c.view.Load()
		shares := space.divide(current.layout, slotOf)
		current.askAll(work, shares, ask)

		var moved, failed error
		space.keys = space.keys[:0]
		for _, s := range shares {
			if s.err == nil {
				continue
			}
			refused, _ := errors.AsType[*Error](s.err)
			mayHaveApplied = mayHaveApplied || refused != nil && refused.MayHaveApplied
			if refused != nil && refused.Last.Reason == wire.Refusal_WRONG_GROUP {
				moved, space.keys = s.err, append(space.keys, s.keys...)
			} else {
				failed = s.err
			}
		}
		if failed != nil || moved == nil || c.outdate(ctx, current, try) != nil {
			err := cmp.Or(failed, moved)
			if refused, ok := errors.AsType[*Error](err); ok {
				refused.MayHaveApplied = mayHaveApplied
			}
			return err
		}
		slices.Sort(space.keys)
	}
}

// outdate waits a moment for a slot that is moving, and looks for a newer layout unless one has come.
func (c *Cluster) outdate(ctx context.Context, used *view, try int) error {
	if err := backOff(ctx, min(try-1, movePatience)); err != nil || c.view.Load() != used {
		return err
	}
	return c.Refresh(ctx)
}

// movePatience keeps the pauses short, since a slot is frozen for milliseconds.
const movePatience = 3

// CallSlot is Call for a request to whichever group owns a slot.
func (c *Cluster) CallSlot(ctx context.Context, slot place.Slot, request func(group uint32) *wire.Request) (reply *wire.Reply, err error) {
	err = c.Scatter(ctx, Waiting, 1, func(int) place.Slot { return slot }, func(group uint32, _ []int) (err error) {
		reply, err = c.Call(ctx, request(group))
		return err
	})
	return reply, err
}

// EverySlot is Scatter over all slots. It lists each group's, one byte each.
func (c *Cluster) EverySlot(ctx context.Context, ask func(group uint32, slots []byte) error) error {
	return c.Scatter(ctx, Waiting, place.Slots, func(slot int) place.Slot { return place.Slot(slot) }, func(group uint32, keys []int) error {
		slots := make([]byte, len(keys))
		for i, slot := range keys {
			slots[i] = byte(slot)
		}
		return ask(group, slots)
	})
}

// scatter is the memory of one call to Scatter.
type scatter struct {
	keys   []int
	shares []share
}

var scatters = sync.Pool{New: func() any { return new(scatter) }}

// divide groups the keys by owner.
func (s *scatter) divide(layout *wire.Layout, slotOf func(int) place.Slot) []share {
	shares := s.shares[:0]
	for _, key := range s.keys {
		group, i := layout.Owners[slotOf(key)], 0
		for i < len(shares) && shares[i].group != group {
			i++
		}
		if i == len(shares) {
			shares = slices.Grow(shares, 1)[:i+1]
			shares[i] = share{group: group, keys: shares[i].keys[:0]}
		}
		shares[i].keys = append(shares[i].keys, key)
	}
	s.shares = shares
	return shares
}

func (v *view) askAll(work Work, shares []share, ask func(uint32, []int) error) {
	inTurn := func(i int) bool { return i == 0 || work == Reading && v.routes[shares[i].group].local }
	var others *sync.WaitGroup
	for i := range shares {
		if s := &shares[i]; !inTurn(i) {
			if others == nil {
				others = new(sync.WaitGroup)
				defer others.Wait()
			}
			others.Go(func() { s.err = ask(s.group, s.keys) })
		}
	}
	for i := range shares {
		if s := &shares[i]; inTurn(i) {
			s.err = ask(s.group, s.keys)
		}
	}
}
