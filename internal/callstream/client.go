package callstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Every error of a call wraps one of these two, and its cause.
var (
	// ErrNotSent means that the call did not run, and never will.
	ErrNotSent = errors.New("not sent")
	// ErrNoAnswer means that the call was sent, and may have run or may yet run.
	ErrNoAnswer = errors.New("sent, but not answered")
)

// ErrClosed is the cause of a call's failure once its [Client] is closed.
var ErrClosed = errors.New("the client is closed")

// ErrBusy is the cause of a call's refusal, with [ErrNotSent], when the server is overloaded.
var ErrBusy = errors.New("too many calls are already waiting")

// Client keeps one stream open to one of several equivalent servers. It connects
// on first use, and after a stream ends it tries the next server first.
// It is safe for concurrent use.
type Client struct {
	servers []Opener
	ctx     context.Context // ends every stream on Close
	cancel  context.CancelCauseFunc
	current atomic.Pointer[Conn]

	mu      sync.Mutex
	opening *opening // nil unless a stream is being opened
}

// opening is one round of attempts, shared by the callers that wait for it.
type opening struct {
	done chan struct{}
	conn *Conn
	err  error
}

// NewClient returns a client of the given servers, of which there must be at least one.
func NewClient(servers ...Opener) *Client {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Client{servers: servers, ctx: ctx, cancel: cancel}
}

// Close ends the client's streams, and fails the calls that wait on them.
func (c *Client) Close() { c.cancel(ErrClosed) }

// Call is [Conn.Call] on the current stream.
func (c *Client) Call(ctx context.Context, deadline time.Time, request []byte) ([]byte, error) {
	conn, err := c.Conn(ctx, deadline)
	if err != nil {
		return nil, err
	}
	return conn.Call(ctx, deadline, request)
}

// Conn returns the current stream, for callers that keep state per stream. If
// there is none it tries each server once, and fails with [ErrNotSent].
func (c *Client) Conn(ctx context.Context, deadline time.Time) (*Conn, error) {
	if c.ctx.Err() != nil {
		return nil, notSent(ErrClosed)
	}
	if conn := c.current.Load(); conn.usable() {
		return conn, nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	round := c.joinOpening()
	select {
	case <-round.done:
		return round.conn, round.err
	case <-ctx.Done():
		return nil, notSent(ctx.Err())
	}
}

// Abandon makes later calls prefer the server after conn's, if there is another.
// Calls in flight on conn still finish, and then its stream ends.
func (c *Client) Abandon(conn *Conn) {
	if len(c.servers) == 1 {
		return
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.shunned.Store(true)
	conn.startWatch()
}

func (c *Client) joinOpening() *opening {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opening == nil {
		round := &opening{done: make(chan struct{})}
		c.opening = round
		go func() {
			round.conn, round.err = c.reconnect()
			c.mu.Lock()
			c.opening = nil
			c.mu.Unlock()
			close(round.done)
		}()
	}
	return c.opening
}

func (c *Client) reconnect() (*Conn, error) {
	first := 0
	if last := c.current.Load(); last.usable() {
		return last, nil // another round has just finished
	} else if last != nil {
		first = last.server + 1
	}
	conn, err := openAny(c.ctx, c.servers, first)
	if err != nil {
		return nil, notSent(err)
	}
	c.current.Store(conn)
	return conn, nil
}

func notSent(cause error) error  { return fmt.Errorf("%w: %w", ErrNotSent, cause) }
func noAnswer(cause error) error { return fmt.Errorf("%w: %w", ErrNoAnswer, cause) }
