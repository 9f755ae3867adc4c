package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

func transient(failure *Error) bool {
	return failure.is(problem.Unavailable) || failure.is(problem.Overloaded) || failure.is(problem.OutcomeUnknown)
}

const (
	firstPause = 2 * time.Millisecond
	maxPause   = 250 * time.Millisecond

	// A server that is cut off from the nodes retries for all the time it is given. So with
	// others to turn to, the first servers get a quarter each, and at least half is left for the last.
	maxShortTurns = 2
	minShortTurn  = 100 * time.Millisecond
)

// retry paces the attempts of one call.
type retry struct {
	start    time.Time
	timeout  time.Duration
	backoff  time.Duration
	previous *Error
	// spareServers is how many others could take the call.
	spareServers int
}

func newRetry(ctx context.Context) retry {
	r := retry{start: time.Now(), timeout: limits.DefaultDeadline, backoff: firstPause}
	if deadline, ok := ctx.Deadline(); ok {
		r.timeout = deadline.Sub(r.start)
	}
	return r
}

func (r *retry) deadline() time.Time { return r.start.Add(r.timeout) }

// attemptDeadline returns when the server asked now must give up.
func (r *retry) attemptDeadline() time.Time {
	turn := r.timeout / 4
	if r.spareServers == 0 || turn < minShortTurn {
		return r.deadline()
	}
	// Turns end a little early, hence the half.
	if now := time.Now(); now.Sub(r.start) < time.Duration(min(r.spareServers, maxShortTurns))*turn-turn/2 {
		return now.Add(turn)
	}
	return r.deadline()
}

// pause waits before the next attempt. If there will be none, it returns the error to report.
func (r *retry) pause(ctx context.Context, failure *Error) *Error {
	if !transient(failure) || errors.Is(failure, ErrClosed) {
		return failure
	}
	left := time.Until(r.deadline())
	// A server gives up just before the deadline. Asking again in the time that
	// remains would only trade its definite answer for a doubt.
	if failure.cause == nil && left < r.timeout/8 {
		return failure
	}
	// "Connection refused" tells more than the deadline that ended the last attempt.
	if r.previous == nil || left > 0 && ctx.Err() == nil {
		r.previous = failure
	}
	wait := r.backoff/2 + rand.N(r.backoff/2)
	r.backoff = min(2*r.backoff, maxPause)
	if event.Sleep(ctx, min(wait, left)) == nil && wait < left {
		return nil
	}
	cause := errors.Join(cmp.Or(ctx.Err(), context.DeadlineExceeded), r.previous.cause)
	return &Error{Code: r.previous.Code, Detail: r.previous.Detail, cause: cause}
}
