package watermark

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
)

const (
	// A default read starts a round, without waiting for it, once the last is this old.
	refreshAge = 100 * time.Millisecond
	// From this age it also gives the round a moment to finish.
	staleAge, staleWait = time.Second, 250 * time.Millisecond

	roundTimeout = 3 * time.Second
	retryPause   = 20 * time.Millisecond
)

// ErrLagging means that no round fresh enough finished in time.
var ErrLagging = errors.New("the index is not known to be up to date")

// Tracker runs a router's rounds. It is safe for concurrent use.
type Tracker struct {
	cluster *cluster.Cluster
	stop    context.CancelFunc
	stopped sync.WaitGroup

	// Rounds count from 1. The loop runs another whenever wanted is ahead of latest.
	begun, wanted atomic.Uint64
	wake          chan struct{}
	latest        atomic.Pointer[Watermark]
	failure       atomic.Pointer[error] // of the last round, if it failed
	finished      event.Signal
}

// NewTracker returns a tracker that has run no round.
func NewTracker(c *cluster.Cluster) *Tracker {
	ctx, stop := context.WithCancel(context.Background())
	t := &Tracker{cluster: c, stop: stop, wake: make(chan struct{}, 1)}
	t.latest.Store(&Watermark{})
	t.stopped.Go(func() { t.loop(ctx) })
	return t
}

// Close stops the rounds.
func (t *Tracker) Close() {
	t.stop()
	t.stopped.Wait()
}

// NextRound returns the number of the first round that begins after this call,
// which covers every write acknowledged so far.
func (t *Tracker) NextRound() uint64 { return t.begun.Load() + 1 }

// Latest returns the newest watermark, however old.
func (t *Tracker) Latest() *Watermark { return t.latest.Load() }

// Reached reports whether the given round, or a later one, has finished.
func (t *Tracker) Reached(round uint64) bool { return t.Latest().Reached(round) }

// Await returns the watermark of the given round or a later one.
func (t *Tracker) Await(ctx context.Context, round uint64) (*Watermark, error) {
	t.want(round)
	if t.finished.Await(ctx, func() bool { return t.Reached(round) }) == nil {
		return t.Latest(), nil
	}
	if failure := t.failure.Load(); failure != nil {
		return nil, fmt.Errorf("%w: %w", ErrLagging, *failure)
	}
	return nil, fmt.Errorf("%w: it did not catch up before the request's deadline", ErrLagging)
}

// Recent returns a watermark for a default read: usually at once, and never one older than limits.IndexLag.
func (t *Tracker) Recent(ctx context.Context) (*Watermark, error) {
	latest := t.Latest()
	age := time.Since(latest.began)
	switch {
	case age >= limits.IndexLag:
		return t.Await(ctx, t.NextRound())
	case age >= staleAge && t.failure.Load() == nil:
		ctx, cancel := context.WithTimeout(ctx, staleWait)
		defer cancel()
		_, _ = t.Await(ctx, latest.round+1) // the old watermark is still within the promise
		return t.Latest(), nil
	case age >= refreshAge:
		t.want(latest.round + 1)
	}
	return latest, nil
}

// Lag returns how far the index trails writes, at most: the time that a round
// takes, or, if none ends before ctx does, the age of the last.
func (t *Tracker) Lag(ctx context.Context) time.Duration {
	_, _ = t.Await(ctx, t.NextRound())
	if latest := t.Latest(); latest.round > 0 {
		return time.Since(latest.began)
	}
	return limits.IndexLag
}

func (t *Tracker) want(round uint64) {
	for wanted := t.wanted.Load(); wanted < round; wanted = t.wanted.Load() {
		if t.wanted.CompareAndSwap(wanted, round) {
			event.Offer(t.wake, struct{}{})
		}
	}
}

func (t *Tracker) loop(ctx context.Context) {
	for ctx.Err() == nil {
		if t.Reached(t.wanted.Load()) {
			select {
			case <-t.wake:
			case <-ctx.Done():
			}
			continue
		}
		roundCtx, cancel := context.WithTimeout(ctx, roundTimeout)
		began := time.Now()
		watermark, err := runRound(roundCtx, t.cluster, t.begun.Add(1), began)
		cancel()
		if err != nil {
			t.failure.Store(&err)
			_ = event.Sleep(ctx, retryPause)
			continue
		}
		t.latest.Store(watermark)
		t.failure.Store(nil)
		t.finished.Notify()
	}
}
