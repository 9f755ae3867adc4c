package callstream

import (
	"context"
	"slices"
	"sync"
	"time"
)

// minSweepInterval keeps a mass of expiring calls from costing one sweep each.
const minSweepInterval = 5 * time.Millisecond

// call is one caller's wait. Its Conn's mutex guards it until done is signaled.
type call struct {
	request      []byte
	requestBytes int
	deadline     time.Time
	sent         bool
	settled      bool // whoever sets it signals done, once
	answer       []byte
	err          error
	done         chan struct{}
}

var callPool = sync.Pool{New: func() any { return &call{done: make(chan struct{}, 1)} }}

func newCall(request []byte, deadline time.Time) *call {
	c, _ := callPool.Get().(*call)
	c.request, c.requestBytes, c.deadline = request, len(request), deadline
	return c
}

// fail ends the wait, unless it has already ended.
func (c *call) fail(cause error) {
	if c.settled {
		return
	}
	c.settled, c.request = true, nil
	if c.sent {
		c.err = noAnswer(cause)
	} else {
		c.err = notSent(cause)
	}
	c.done <- struct{}{}
}

// result returns the outcome. Only an answered call is reused: a failed one may
// still be listed by its Conn.
func (c *call) result() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	answer := c.answer
	*c = call{done: c.done}
	callPool.Put(c)
	return answer, nil
}

// sweepBy arranges a sweep no later than deadline. One timer thus serves all of
// a stream's calls, and while they share a timeout it is set once per timeout.
// The caller holds mu.
func (c *Conn) sweepBy(deadline time.Time) {
	if !c.sweepAt.IsZero() && !deadline.Before(c.sweepAt) {
		return
	}
	c.sweepAt = deadline
	wait := max(time.Until(deadline), minSweepInterval)
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(wait, c.sweep)
	} else {
		c.sweeper.Reset(wait)
	}
}

// sweep fails the calls whose deadlines have passed.
func (c *Conn) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweepAt = time.Time{}
	now := time.Now()
	visit := func(call *call) {
		if !call.deadline.After(now) {
			call.fail(context.DeadlineExceeded)
		} else if !call.settled {
			c.sweepBy(call.deadline)
		}
	}
	for _, call := range c.sent {
		visit(call)
	}
	for _, call := range c.queue {
		visit(call)
	}
	// While the window is full, nothing else frees the room of calls that gave up.
	c.queue = slices.DeleteFunc(c.queue, func(call *call) bool {
		if call.settled {
			c.queuedBytes -= call.requestBytes
		}
		return call.settled
	})
}
