package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// access is what a call does, as far as retries and freshness care.
type access int

const (
	recordRead access = iota // always current
	indexRead                // may trail writes
	write
	survey   // asks every node, so it is slow just when the cluster is unwell
	founding // a survey that also writes
)

func (a access) writes() bool { return a == write || a == founding }

// do sends a call, and retries it until it is answered or out of time.
func (c *Client) do(ctx context.Context, access access, call *api.Call) (*api.Result, error) {
	if err := c.checkView(); err != nil {
		return nil, err
	}
	call.Namespace, call.User = c.settings.namespace, c.settings.user
	retry := newRetry(ctx)
	if access == write {
		// The cluster forgets a request id after the retry window; a later retry could apply twice.
		retry.timeout = min(retry.timeout, limits.RetryWindow)
		call.Request = c.requests.Begin()
		defer c.requests.End(call.Request)
	}
	if size := call.SizeVT(); size > limits.RequestBodyBytes {
		detail := fmt.Sprintf("the request is %d bytes; the limit is %d MiB", size, limits.RequestBodyBytes>>20)
		return nil, newError(problem.TooLarge, detail, nil)
	}
	inDoubt := false
	for {
		result, failure := c.attempt(ctx, retry.deadline(), access, call)
		if failure == nil {
			return result, nil
		}
		inDoubt = inDoubt || access.writes() && leavesDoubt(failure)
		// The request id makes any other answer the one that an earlier attempt got too.
		if !transient(failure) && !failure.is(problem.Internal) {
			return nil, failure
		}
		if failure = retry.pause(ctx, failure); failure == nil {
			continue
		}
		if inDoubt && !failure.is(problem.OutcomeUnknown) {
			failure = newError(problem.OutcomeUnknown, "the write may or may not have been applied: "+failure.Detail, failure.cause)
		}
		return nil, failure
	}
}

// attempt sends a call once.
func (c *Client) attempt(ctx context.Context, deadline time.Time, access access, call *api.Call) (*api.Result, *Error) {
	conn, err := c.calls.Conn(ctx, deadline)
	if err != nil {
		return nil, unreachable(err)
	}
	// Even a view that does not read its writes notes them, for the views that do.
	call.Session = access == write || access == indexRead && c.settings.readYourWrites
	var strays uint64
	if access == write {
		defer c.session.noteWrite(conn)
	} else if call.Session {
		strays, call.WroteElsewhere = c.session.beginRead(conn)
	}

	request, err := call.MarshalVT()
	if err != nil {
		return nil, newError(problem.Internal, "encode the request: "+err.Error(), err)
	}
	answer, err := conn.Call(ctx, deadline, request)
	if err != nil {
		return nil, unreachable(err)
	}
	// The result's strings alias a copy, so that keeping one does not keep other calls' answers alive.
	result := new(api.Result)
	if err := result.UnmarshalVTUnsafe(bytes.Clone(answer)); err != nil {
		return nil, newError(problem.Internal, "decode the answer: "+err.Error(), err)
	}
	if result.Problem != nil {
		return nil, errorFrom(result.Problem)
	}
	if call.WroteElsewhere {
		c.session.cover(strays)
	}
	return result, nil
}

// unreachable explains why a call got no answer.
func unreachable(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return newError(problem.Unavailable, "no answer from tagshard: "+err.Error(), err)
}

// leavesDoubt reports whether a write that failed so may have been applied.
func leavesDoubt(failure *Error) bool {
	return failure.is(problem.OutcomeUnknown) || failure.is(problem.Internal) || errors.Is(failure, callstream.ErrNoAnswer)
}
