package callstream

import (
	"bytes"
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// inBubble runs a test on a fake clock. No channel may cross the bubble's edge,
// so it empties callPool, which takes two collections, on the way in and out.
func inBubble(t *testing.T, test func(*testing.T)) {
	emptyPool := func() {
		runtime.GC()
		runtime.GC()
	}
	emptyPool()
	defer emptyPool()
	synctest.Test(t, test)
}

// network joins clients to a server in memory, so that tests can run on synctest's clock.
type network struct {
	server  *Server
	handle  Handler
	perByte time.Duration
	silent  atomic.Bool
	frames  atomic.Int64
	streams atomic.Int64 // open now
}

func newNetwork(t *testing.T, handle Handler) *network {
	n := &network{server: NewServer(), handle: handle}
	t.Cleanup(n.server.Close)
	return n
}

func (n *network) open(ctx context.Context) (Stream, error) {
	up, down := make(chan *Frame, windowCalls), make(chan *Frame, windowCalls)
	n.streams.Add(1)
	go func() {
		defer n.streams.Add(-1)
		_ = n.server.Serve(ctx, networkEnd{n, ctx, up, down}, n.handle)
	}()
	return networkEnd{n, ctx, down, up}, nil
}

type networkEnd struct {
	*network
	ctx     context.Context
	in, out chan *Frame
}

func (e networkEnd) Send(frame *Frame) error {
	if e.frames.Add(1); !e.silent.Load() {
		e.out <- frame
	}
	return nil
}

func (e networkEnd) Recv() (*Frame, error) {
	select {
	case frame := <-e.in:
		time.Sleep(time.Duration(frame.SizeVT()) * e.perByte)
		return frame, nil
	case <-e.ctx.Done():
		return nil, e.ctx.Err()
	}
}

func answerWith(text string) Handler {
	return func(context.Context, []byte, []byte) []byte { return []byte(text) }
}

func TestSilentServerIsLeftAndHoldsUpNoRedial(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		first, second := newNetwork(t, answerWith("first")), newNetwork(t, answerWith("second"))
		third := newNetwork(t, answerWith("third"))
		c := connect(t, first.open, second.open, third.open)
		mustCall(t, c, "")
		first.silent.Store(true)
		second.silent.Store(true)
		began := time.Now()
		_, err := c.Call(t.Context(), distant(), nil)
		wantError(t, err, ErrNoAnswer, errSilent)
		if got := mustCall(t, c, ""); got != "third" || time.Since(began) > time.Second {
			t.Errorf("%q answered after %v", got, time.Since(began))
		}
	})
}

func TestSlowCallIsNotSilenceAndIdleStreamIsQuiet(t *testing.T) {
	for _, draining := range []bool{false, true} {
		inBubble(t, func(t *testing.T) {
			g := newGate()
			n := newNetwork(t, g.handle)
			held := g.hold(t.Context(), connect(t, n.open), windowCalls)
			if draining {
				n.server.Drain()
			}
			time.Sleep(10 * time.Second)
			close(g.opened)
			for range windowCalls {
				if err := <-held; err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(time.Second)
			before := n.frames.Load()
			if time.Sleep(time.Hour); n.frames.Load() != before {
				t.Error("an idle stream sent frames")
			}
		})
	}
}

func TestSlowLinkIsNotSilence(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		n := newNetwork(t, echo)
		n.perByte = 5 * time.Microsecond
		request := bytes.Repeat([]byte("eleven long"), 200_000)
		if answer, err := connect(t, n.open).Call(t.Context(), distant(), request); err != nil || !bytes.Equal(answer, request) {
			t.Errorf("%d bytes for %d, error %v", len(answer), len(request), err)
		}
		time.Sleep(time.Second) // for the last frames to arrive
	})
}

func TestProbeEndsOnlyASilentStream(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		n := newNetwork(t, echo)
		conn, err := Open(t.Context(), n.open)
		if err != nil {
			t.Fatal(err)
		}
		conn.Probe()
		if time.Sleep(time.Minute); conn.Err() != nil {
			t.Fatal(conn.Err())
		}
		n.silent.Store(true)
		conn.Probe()
		<-conn.Retired()
		wantError(t, conn.Err(), errSilent)
	})
}

func TestAbandonLetsCallsFinish(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		g := newGate()
		first := newNetwork(t, g.handle)
		c := connect(t, first.open, newNetwork(t, answerWith("second")).open)
		held := g.hold(t.Context(), c, 1)
		c.Abandon(c.current.Load())
		if got := mustCall(t, c, "first"); got != "second" {
			t.Errorf("%q answered", got)
		}
		time.Sleep(time.Second)
		close(g.opened)
		if err := <-held; err != nil {
			t.Error(err)
		}
		if time.Sleep(time.Second); first.streams.Load() != 0 {
			t.Error("the abandoned stream is still open")
		}
	})
}

func TestFullQueueRefusesAndRecovers(t *testing.T) {
	for waiting, size := range map[int]int{maxQueuedCalls: 1, 4: maxQueuedBytes / 4} {
		inBubble(t, func(t *testing.T) {
			g := newGate()
			c := connect(t, newNetwork(t, g.handle).open)
			g.hold(t.Context(), c, windowCalls)
			request := make([]byte, size)
			call := func() error {
				_, err := c.Call(t.Context(), time.Now().Add(time.Second), request)
				return err
			}
			for range waiting {
				go func() { _ = call() }()
			}
			synctest.Wait()
			wantError(t, call(), ErrNotSent, ErrBusy)
			time.Sleep(2 * time.Second)
			wantError(t, call(), ErrNotSent, context.DeadlineExceeded)
		})
	}
}
