// Package event lets goroutines wait for a change in a select, which sync.Cond cannot do.
package event

import (
	"context"
	"sync/atomic"
	"time"
)

// Signal wakes every waiter at once, and costs one atomic load when there is none.
// The zero Signal is ready to use.
type Signal struct {
	next atomic.Pointer[chan struct{}]
}

// Next returns a channel that the next Notify closes. Take it before checking
// the condition, or a change between the check and the wait is missed.
func (s *Signal) Next() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		if next := make(chan struct{}); s.next.CompareAndSwap(nil, &next) {
			return next
		}
	}
}

// Awaited reports whether Next was called since the last Notify.
func (s *Signal) Awaited() bool { return s.next.Load() != nil }

// Notify wakes the waiters.
func (s *Signal) Notify() {
	if !s.Awaited() {
		return
	}
	if next := s.next.Swap(nil); next != nil {
		close(*next)
	}
}

// Await returns once done reports true. It asks again after each Notify.
func (s *Signal) Await(ctx context.Context, done func() bool) error {
	for !done() {
		next := s.Next()
		if done() {
			break
		}
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Offer sends a value unless the channel is full. With room for one, that wakes a goroutine at most once for any number of calls.
func Offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// Sleep waits for the duration, or returns ctx's error.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
