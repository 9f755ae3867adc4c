package raftlog

import "sync/atomic"

// signal wakes everyone who waits for the next occurrence of an event. It
// costs one atomic load when nobody does.
type signal struct {
	waiting atomic.Pointer[chan struct{}]
}

// next returns a channel that the next fire closes. To miss nothing, call it
// before looking at the state that the signal announces.
func (s *signal) next() <-chan struct{} {
	for {
		if ch := s.waiting.Load(); ch != nil {
			return *ch
		}
		ch := make(chan struct{})
		if s.waiting.CompareAndSwap(nil, &ch) {
			return ch
		}
	}
}

func (s *signal) fire() {
	if s.waiting.Load() == nil {
		return
	}
	if ch := s.waiting.Swap(nil); ch != nil {
		close(*ch)
	}
}

// offer sends value unless that would block.
func offer[T any](ch chan<- T, value T) {
	select {
	case ch <- value:
	default:
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
