package callstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// What may wait for room in the window: enough for a burst, and too little to hide overload.
const (
	maxQueuedCalls = 2 * windowCalls
	maxQueuedBytes = MaxPayloadBytes
)

var (
	errTooLarge  = fmt.Errorf("the request is larger than %d bytes", MaxPayloadBytes)
	errDraining  = errors.New("the server is shutting down")
	errMalformed = errors.New("malformed frame")
)

// Conn is the client's end of one stream. Once it breaks or drains, it takes no more calls.
type Conn struct {
	server  int
	cue     cue
	end     context.CancelCauseFunc
	retired chan struct{} // closed when refusal is set
	shunned atomic.Bool   // retired or abandoned: its Client wants another
	heard   atomic.Bool   // a frame has arrived since the watch last looked

	mu          sync.Mutex
	refusal     error
	queue       []*call
	queuedBytes int
	// sent keeps a call until it is answered, even if its caller gave up: it
	// still fills the server's window.
	sent      map[uint64]*call
	sentBytes int
	lastID    uint64
	sweeper   *time.Timer
	sweepAt   time.Time // zero while sweeper is idle
	watch     watch
}

// Retired returns a channel that is closed once the stream takes no more calls.
func (c *Conn) Retired() <-chan struct{} { return c.retired }

// Err returns why the stream takes no more calls, or nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refusal
}

// Server returns the position, among those given to [NewClient], of the stream's server.
func (c *Conn) Server() int { return c.server }

func (c *Conn) usable() bool { return c != nil && !c.shunned.Load() }

// Call sends request and waits for its answer, until ctx ends or deadline passes.
// The server learns the earlier of the two deadlines, but not of a cancellation.
// Unlike a context's deadline, this one costs no allocation.
// The caller must not change request afterwards.
func (c *Conn) Call(ctx context.Context, deadline time.Time, request []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, notSent(err)
	}
	if len(request) > MaxPayloadBytes {
		return nil, notSent(errTooLarge)
	}
	if own, ok := ctx.Deadline(); ok && own.Before(deadline) {
		deadline = own
	}
	call := newCall(request, deadline)
	if err := c.enqueue(call); err != nil {
		return nil, notSent(err)
	}
	select {
	case <-call.done:
	case <-ctx.Done():
		c.mu.Lock()
		call.fail(ctx.Err())
		c.mu.Unlock()
		<-call.done
	}
	return call.result()
}

func (c *Conn) enqueue(call *call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusal != nil {
		return c.refusal
	}
	if len(c.queue) >= maxQueuedCalls || c.queuedBytes+call.requestBytes > maxQueuedBytes {
		return ErrBusy
	}
	c.queue = append(c.queue, call)
	c.queuedBytes += call.requestBytes
	c.sweepBy(call.deadline)
	c.startWatch()
	c.cue.added(len(c.queue))
	return nil
}

// sendCalls runs until the stream ends. It leaves reporting why to receiveAnswers.
func (c *Conn) sendCalls(ctx context.Context, stream Stream) {
	for {
		select {
		case <-c.cue.due:
		case <-ctx.Done():
			return
		}
		for frame := c.nextFrame(); frame != nil; frame = c.nextFrame() {
			if stream.Send(frame) != nil {
				return
			}
		}
	}
}

// nextFrame moves the queued calls that fit into the window and into one frame, if any do.
func (c *Conn) nextFrame() *Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watch.pingDue {
		c.watch.pingDue = false
		return &Frame{}
	}
	if len(c.queue) == 0 {
		return nil
	}
	now := time.Now()
	packer := newPacker(len(c.queue))
	timeouts := make([]int64, 0, cap(packer.frame.Ids))
	taken := 0
	for _, call := range c.queue {
		timeout := call.deadline.Sub(now)
		if timeout <= 0 {
			call.fail(context.DeadlineExceeded)
		}
		if !call.settled {
			if len(c.sent) >= windowCalls || c.sentBytes >= windowBytes || !packer.add(c.lastID+1, call.request) {
				break
			}
			timeouts = append(timeouts, int64(timeout))
			c.lastID++
			c.sent[c.lastID] = call
			c.sentBytes += call.requestBytes
			call.sent = true
		}
		c.queuedBytes -= call.requestBytes
		taken++
	}
	c.queue = dropFirst(c.queue, taken)
	if len(timeouts) == 0 {
		return nil
	}
	packer.frame.TimeoutsNs = timeouts
	return packer.frame
}

// receiveAnswers runs until the stream ends, and returns why it did.
func (c *Conn) receiveAnswers(stream Stream) error {
	var answered []*call
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		if !frame.wellFormed() {
			return errMalformed
		}
		// Callers are woken outside the lock, which their next calls will want.
		answered = c.settle(frame, answered)
		for _, call := range answered {
			call.done <- struct{}{}
		}
		answered = dropFirst(answered, len(answered))
	}
}

// settle applies a frame from the server, and appends the calls to wake to answered.
func (c *Conn) settle(frame *Frame, answered []*call) []*call {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, id := range frame.Ids {
		call, ok := c.sent[id]
		if !ok {
			continue
		}
		delete(c.sent, id)
		c.sentBytes -= call.requestBytes
		if !call.settled {
			call.settled, call.answer = true, frame.Payloads[i]
			answered = append(answered, call)
		}
	}
	if frame.LastAcceptedId != nil {
		c.retire(errDraining)
		for id, call := range c.sent {
			if id > *frame.LastAcceptedId {
				call.sent = false
				call.fail(errDraining)
				delete(c.sent, id)
			}
		}
	}
	if len(c.queue) > 0 {
		c.cue.now()
	}
	return answered
}

// retire fails the queued calls and refuses later ones. The caller holds mu.
func (c *Conn) retire(cause error) {
	if c.refusal != nil {
		return
	}
	c.refusal = cause
	c.shunned.Store(true)
	close(c.retired)
	for _, call := range c.queue {
		call.fail(cause)
	}
	c.queue, c.queuedBytes = nil, 0
}

// fail ends every call, because the stream has ended.
func (c *Conn) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire(cause)
	for _, call := range c.sent {
		call.fail(cause)
	}
	clear(c.sent)
	if c.sweeper != nil {
		c.sweeper.Stop()
	}
}
