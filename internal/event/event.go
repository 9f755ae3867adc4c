// Package event lets goroutines wait for a change in a select, which sync.Cond cannot do.
package event

import (
	"context"
	"sync"
	"time"
)

// Signal wakes every waiter at once. The zero Signal is ready to use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next Notify closes. Take it before checking
// the condition, or a change between the check and the wait is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes the waiters.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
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

// Sleep waits for the duration, or returns ctx's error.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
