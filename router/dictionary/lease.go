package dictionary

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// idlePolls is how many polls may pass with the cache unused before the lease is given up.
	idlePolls      = 10
	pollTimeout    = 2 * time.Second
	releaseTimeout = 200 * time.Millisecond
	retryPause     = 20 * time.Millisecond
)

// ErrNoLease means that the router cannot be sure what names mean.
var ErrNoLease = errors.New("the router cannot renew its lease on tag names")

// lease is the right to use the cache, which holds every change up to version.
type lease struct {
	version uint64
	// until is timed from when the poll was sent, so it ends before the catalog thinks that it does.
	until time.Time

	restoring bool
	idSeed    uint64
}

// holder keeps the lease while the cache is in use.
type holder struct {
	id      uint64
	held    atomic.Pointer[lease]
	used    atomic.Bool
	wake    chan struct{}
	failure atomic.Pointer[error] // of the last poll, if it failed
	renewed event.Signal
	// filled is set once the cluster is known to have data, after which no restore can begin.
	filled atomic.Bool
}

func newHolder() *holder {
	h := &holder{id: rand.Uint64(), wake: make(chan struct{}, 1)}
	h.held.Store(&lease{})
	return h
}

// Version returns the version of the dictionary. Every change acknowledged before the call is in it.
func (d *Dictionary) Version(ctx context.Context) (uint64, error) { return d.Reach(ctx, 0) }

// Reach is Version, but waits for at least the given one.
func (d *Dictionary) Reach(ctx context.Context, version uint64) (uint64, error) {
	h := d.holder
	var held *lease
	good := func() bool {
		if !h.used.Load() {
			h.used.Store(true)
		}
		held = h.held.Load()
		return held.version >= version && time.Until(held.until) > 0
	}
	if good() {
		return held.use()
	}
	if _, err := d.cluster.Layout(ctx); err != nil {
		return 0, err
	}
	err := h.renewed.Await(ctx, func() bool {
		if good() {
			return true
		}
		event.Offer(h.wake, struct{}{})
		return false
	})
	if err == nil {
		return held.use()
	}
	if failure := h.failure.Load(); failure != nil {
		err = *failure
	}
	return 0, fmt.Errorf("%w: %s", ErrNoLease, err.Error())
}

// keepLease polls from the first use of the cache until it falls idle.
func (d *Dictionary) keepLease(ctx context.Context) {
	h := d.holder
	for {
		select {
		case <-h.wake:
		case <-ctx.Done():
			return
		}
		for idle := 0; idle < idlePolls && ctx.Err() == nil; idle++ {
			if h.used.Swap(false) {
				idle = 0
			}
			if err := d.poll(ctx); err != nil {
				h.failure.Store(&err)
				_ = event.Sleep(ctx, retryPause)
			}
			h.renewed.Notify() // after a failure too: those who wait then count as using the cache
		}
		h.held.Store(&lease{version: h.held.Load().version, idSeed: h.held.Load().idSeed})
		// A courtesy, which spares the next change a wait for the lease to run out.
		release, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		_, _ = d.cluster.Call(release, pollRequest(&wire.Poll{Holder: h.id, Release: true}))
		cancel()
		h.id = rand.Uint64() // the release may yet arrive, and must not end the next lease
	}
}

func pollRequest(poll *wire.Poll) *wire.Request {
	return &wire.Request{Group: place.Catalog, Op: &wire.Request_Poll{Poll: poll}}
}

func (d *Dictionary) poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	h, sent := d.holder, time.Now()
	held := h.held.Load()
	reply, err := d.cluster.Call(ctx, pollRequest(&wire.Poll{
		Holder: h.id, Version: held.version, Wait: held.until.Sub(sent) > wire.LeaseTime-2*wire.PollHold,
	}))
	if err != nil {
		return err
	}
	// Under the lock, so that no older answer fills the cache between forgetting and the new version.
	d.filling.Lock()
	defer d.filling.Unlock()
	complete := held.version+uint64(len(reply.Changes)) == reply.DictionaryVersion
	if !complete {
		d.forgetAll()
	}
	for _, change := range reply.Changes {
		d.forget(change.Terms)
	}
	if !complete || slices.ContainsFunc(reply.Changes, (*wire.Change).GetSwept) {
		d.swept()
	}
	h.held.Store(&lease{
		version: reply.DictionaryVersion, until: sent.Add(wire.LeaseTime),
		restoring: restoring(reply), idSeed: reply.Restoration.GetIdSeed(),
	})
	if h.failure.Store(nil); reply.Number > 0 && !restoring(reply) {
		h.filled.Store(true)
	}
	return nil
}

// AwaitRouters returns once no router can act on an older version of the dictionary.
func AwaitRouters(ctx context.Context, c *cluster.Cluster, version uint64) error {
	_, err := c.Call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_AwaitRouters{AwaitRouters: version}})
	return err
}
