package raftlog

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/event"
)

// maxEntryBytes caps the commands packed in one entry. A larger one goes alone.
const maxEntryBytes = 1 << 20

// Propose replicates command, and returns the machine's result for it. The
// command is not used after Propose returns.
//
// If ctx ends while the command is queued, it is withdrawn and the context's
// error returned. Any later, the error is ErrOutcomeUnknown.
func (r *Replica) Propose(ctx context.Context, command []byte) (result any, err error) {
	if len(command) > MaxCommandBytes {
		return nil, fmt.Errorf("%w: %d bytes; the limit is %d", ErrTooLarge, len(command), MaxCommandBytes)
	}
	t := r.leading.Load()
	if t == nil {
		return nil, r.refusal()
	}
	return t.proposer.propose(ctx, command)
}

// proposer keeps one entry in flight, and packs what waits meanwhile into the
// next. The callers in a batch share one channel, so a command costs a turn at
// the mutex and a wake-up, and no allocation of its own.
type proposer struct {
	submit                func(entry []byte) ([]any, error)
	maxCommands, maxBytes int
	wake                  chan struct{}
	drained               chan struct{} // closed when run returns

	mu              sync.Mutex
	queue           []*batch
	commands, bytes int // in queue
	inFlight        *batch
	lastBatchSize   int
	refusal         error // set by close
}

// batch is the commands that will share an entry.
type batch struct {
	commands  [][]byte
	bytes     int
	withdrawn []int // positions in commands
	dequeued  bool

	done    chan struct{}
	results []any
	err     error
}

func newProposer(submit func([]byte) ([]any, error), maxCommands, maxBytes int) *proposer {
	return &proposer{
		submit:      submit,
		maxCommands: maxCommands,
		maxBytes:    maxBytes,
		wake:        make(chan struct{}, 1),
		drained:     make(chan struct{}),
	}
}

func (p *proposer) propose(ctx context.Context, command []byte) (any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b, position, err := p.enqueue(command)
	if err != nil {
		return nil, err
	}
	select {
	case <-b.done:
	case <-ctx.Done():
		if p.withdraw(b, position) {
			return nil, ctx.Err()
		}
		if !isClosed(b.done) {
			return nil, outcomeUnknown(ctx.Err())
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.results[position], nil
}

// outcomeUnknown hides cause from errors.Is, lest a caller take it for one of
// the errors that mean "not applied".
func outcomeUnknown(cause error) error {
	return fmt.Errorf("%w: %s", ErrOutcomeUnknown, cause.Error())
}

func (p *proposer) enqueue(command []byte) (b *batch, position int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal != nil {
		return nil, 0, p.refusal
	}
	if len(p.queue) > 0 {
		if p.commands >= p.maxCommands || p.bytes+len(command) > p.maxBytes {
			return nil, 0, ErrOverloaded
		}
		b = p.queue[len(p.queue)-1]
	}
	if b == nil || b.bytes+len(command) > maxEntryBytes {
		b = &batch{commands: make([][]byte, 0, p.lastBatchSize), done: make(chan struct{})}
		p.queue = append(p.queue, b)
		event.Offer(p.wake, struct{}{})
	}
	b.commands = append(b.commands, command)
	b.bytes += len(command)
	p.commands++
	p.bytes += len(command)
	return b, len(b.commands) - 1, nil
}

// withdraw takes a command back, unless its batch has left the queue. Its place
// stays taken until then, so that impatient callers cannot outgrow the bounds.
func (p *proposer) withdraw(b *batch, position int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.dequeued {
		return false
	}
	b.commands[position] = nil
	b.withdrawn = append(b.withdrawn, position)
	return true
}

// run submits batches until the proposer is closed.
func (p *proposer) run() {
	defer close(p.drained)
	for range p.wake {
		for entry := p.dequeue(); entry != nil; entry = p.dequeue() {
			p.finish(p.submit(entry))
			// Let the callers just answered propose again first. Otherwise they
			// settle into two halves that take turns, at twice the entries.
			runtime.Gosched()
		}
	}
}

// dequeue puts the oldest batch in flight and returns its entry, or nil. It
// packs under the lock, after which callers may leave and reuse their buffers.
func (p *proposer) dequeue() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.queue) > 0 {
		b := p.queue[0]
		p.queue = slices.Delete(p.queue, 0, 1)
		p.commands -= len(b.commands)
		p.bytes -= b.bytes
		p.lastBatchSize = len(b.commands)
		b.dequeued = true
		if commands := b.remaining(); len(commands) > 0 {
			p.inFlight = b
			return packCommands(commands)
		}
	}
	return nil
}

// finish answers the batch in flight, if it is still unanswered.
func (p *proposer) finish(results []any, err error) {
	p.mu.Lock()
	b := p.inFlight
	p.inFlight = nil
	p.mu.Unlock()
	if b == nil {
		return
	}
	if b.err = err; err == nil {
		b.results = b.spread(results)
	}
	close(b.done)
}

// close refuses queued and future commands. The batch in flight carries on.
func (p *proposer) close(refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusal != nil {
		return
	}
	p.refusal = refusal
	close(p.wake)
	for _, b := range p.queue {
		b.err = refusal
		close(b.done)
	}
	p.queue = nil
}

// remaining returns the commands that were not withdrawn.
func (b *batch) remaining() [][]byte {
	if len(b.withdrawn) == 0 {
		return b.commands
	}
	slices.Sort(b.withdrawn)
	var commands [][]byte
	for position, command := range b.commands {
		if _, gone := slices.BinarySearch(b.withdrawn, position); !gone {
			commands = append(commands, command)
		}
	}
	return commands
}

// spread moves the results of the remaining commands to those commands' positions.
func (b *batch) spread(results []any) []any {
	if len(b.withdrawn) == 0 {
		return results
	}
	byPosition := make([]any, len(b.commands))
	for position := range byPosition {
		if before, gone := slices.BinarySearch(b.withdrawn, position); !gone {
			byPosition[position] = results[position-before]
		}
	}
	return byPosition
}
