package callstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func mustCall(t *testing.T, c *Client, request string) string {
	t.Helper()
	answer, err := c.Call(t.Context(), distant(), []byte(request))
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func wantError(t *testing.T, err error, kinds ...error) {
	t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			t.Fatalf("got error %v, want %v", err, kind)
		}
	}
}

func TestEachCallerGetsItsOwnAnswer(t *testing.T) {
	c := connect(t, startServer(t, echo).open)
	var callers sync.WaitGroup
	for caller := range windowCalls + 500 {
		callers.Go(func() {
			for i := range 5 {
				request := fmt.Appendf(nil, "%d/%d", caller, i)
				if caller%500 == 0 {
					request = bytes.Repeat(request, i*maxFrameBytes/4)
				}
				if answer, err := c.Call(t.Context(), distant(), request); err != nil || !bytes.Equal(answer, request) {
					t.Errorf("caller %d, call %d: %d bytes for %d, error %v", caller, i, len(answer), len(request), err)
				}
			}
		})
	}
	callers.Wait()
}

func TestPayloadLimit(t *testing.T) {
	c := connect(t, startServer(t, echo).open)
	request := make([]byte, MaxPayloadBytes+1)
	_, err := c.Call(t.Context(), distant(), request)
	wantError(t, err, ErrNotSent, errTooLarge)
	if answer, err := c.Call(t.Context(), distant(), request[1:]); err != nil || len(answer) != MaxPayloadBytes {
		t.Fatalf("at the limit: %d bytes, error %v", len(answer), err)
	}
}

func TestBlockedCallsDelayNoOther(t *testing.T) {
	g := newGate()
	c := connect(t, startServer(t, g.handle).open)
	g.hold(t.Context(), c, windowCalls-1)
	mustCall(t, c, "quick")
}

func TestCallBeyondTheWindowIsNotSent(t *testing.T) {
	g := newGate()
	c := connect(t, startServer(t, g.handle).open)
	g.hold(t.Context(), c, windowCalls)
	_, err := c.Call(t.Context(), time.Now().Add(20*time.Millisecond), []byte("late"))
	wantError(t, err, ErrNotSent, context.DeadlineExceeded)
	close(g.opened)
	mustCall(t, c, "after")
}

func TestHandlerLearnsTheEarlierDeadline(t *testing.T) {
	c := connect(t, startServer(t, func(ctx context.Context, _, _ []byte) []byte {
		deadline, _ := ctx.Deadline()
		return []byte(time.Until(deadline).Round(time.Hour).String())
	}).open)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour)
	defer cancel()
	for timeout, want := range map[time.Duration]string{time.Hour: "1h0m0s", 2 * time.Hour: "2h0m0s", 9 * time.Hour: "3h0m0s"} {
		if got, err := c.Call(ctx, time.Now().Add(timeout), nil); err != nil || string(got) != want {
			t.Errorf("timeout %v: the handler had %s, error %v; want %s", timeout, got, err, want)
		}
	}
}

func TestDeadlineEndsACallThatTheServerSitsOn(t *testing.T) {
	c := connect(t, startServer(t, func(_ context.Context, request, _ []byte) []byte {
		if len(request) == 0 {
			<-t.Context().Done()
		}
		return request
	}).open)
	mustCall(t, c, "sets the sweeper for a later time")
	for range 2 {
		_, err := c.Call(t.Context(), time.Now().Add(20*time.Millisecond), nil)
		wantError(t, err, context.DeadlineExceeded)
	}
}

func TestSentCallFailsWithNoAnswer(t *testing.T) {
	for _, event := range []string{"canceled", "client closed", "server died"} {
		t.Run(event, func(t *testing.T) {
			g := newGate()
			s := startServer(t, g.handle)
			c := connect(t, s.open)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			outcome := g.hold(ctx, c, 1)
			switch event {
			case "canceled":
				cancel()
				wantError(t, <-outcome, ErrNoAnswer, context.Canceled)
				close(g.opened)
				if got := mustCall(t, c, "next"); got != "next" {
					t.Fatalf("the next call got %q", got)
				}
			case "client closed":
				c.Close()
				wantError(t, <-outcome, ErrNoAnswer, ErrClosed)
				_, err := c.Call(ctx, distant(), nil)
				wantError(t, err, ErrNotSent, ErrClosed)
			case "server died":
				s.grpc.Stop()
				wantError(t, <-outcome, ErrNoAnswer)
				_, err := c.Call(ctx, distant(), nil)
				wantError(t, err, ErrNotSent)
			}
		})
	}
}

func TestSkipsADeadServer(t *testing.T) {
	dead := startServer(t, echo)
	dead.grpc.Stop()
	mustCall(t, connect(t, dead.open, startServer(t, echo).open), "hello")
}

// Under load, a drain must leave no call in doubt, and run none that it reports as not sent.
func TestDrain(t *testing.T) {
	var ran, answered atomic.Int64
	g := newGate()
	first := startServer(t, func(ctx context.Context, request, _ []byte) []byte {
		ran.Add(1)
		return g.handle(ctx, request, nil)
	})
	second := startServer(t, func(context.Context, []byte, []byte) []byte { return []byte("second") })
	c := connect(t, first.open, second.open)
	held := g.hold(t.Context(), c, 1)

	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			for {
				answer, err := c.Call(t.Context(), distant(), nil)
				switch {
				case errors.Is(err, ErrNotSent):
				case err != nil:
					t.Error(err)
					return
				case string(answer) == "second":
					return
				case answered.Add(1) == 1000:
					first.Drain()
				}
			}
		})
	}
	callers.Wait()
	close(g.opened)
	if err := <-held; err != nil {
		t.Fatalf("the call in flight: %v", err)
	}
	first.grpc.GracefulStop()
	if ran.Load() != answered.Load()+1 {
		t.Fatalf("%d calls ran, but %d were answered", ran.Load(), answered.Load()+1)
	}
}
