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
	repeatableWrite // safe to repeat without a request id
	survey          // asks every node, so it is slow just when the cluster is unwell
	founding        // a survey that also writes
)

func (a access) writes() bool { return a == write || a == repeatableWrite || a == founding }

// do sends a call, and retries it until it is answered or out of time.
func (c *Client) do(ctx context.Context, access access, call *api.Call) (*api.Result, error) {
	result := new(api.Result)
	return result, c.doInto(ctx, access, call, result)
}

// doInto is do for the commonest calls, whose results can then stay on the stack. A failure leaves the result empty.
func (c *Client) doInto(ctx context.Context, access access, call *api.Call, result *api.Result) error {
	if err := c.checkView(); err != nil {
		return err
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
		return newError(problem.TooLarge, detail, nil)
	}
	if access != survey && access != founding {
		retry.spareServers = len(c.servers) - 1
	}
	inDoubt := false
	for {
		failure := c.attempt(ctx, &retry, access, call, result)
		if failure == nil {
			return nil
		}
		*result = api.Result{}
		inDoubt = inDoubt || access.writes() && leavesDoubt(failure)
		if isVerdict(failure) {
			return failure
		}
		if failure = retry.pause(ctx, failure); failure == nil {
			continue
		}
		if inDoubt && !failure.is(problem.OutcomeUnknown) {
			failure = newError(problem.OutcomeUnknown, "the write may or may not have been applied: "+failure.Detail, failure.cause)
		}
		return failure
	}
}

// attempt sends a call once, and turns to another server if this one is of no use.
func (c *Client) attempt(ctx context.Context, retry *retry, access access, call *api.Call, result *api.Result) *Error {
	conn, err := c.calls.Conn(ctx, retry.deadline())
	if err != nil {
		return unreachable(err)
	}
	failure := c.exchange(ctx, conn, retry.attemptDeadline(), access, call, result)
	if failure != nil && suggestsAnotherServer(failure) && !errors.Is(failure, context.Canceled) {
		c.calls.Abandon(conn)
	}
	return failure
}

func (c *Client) exchange(ctx context.Context, conn *callstream.Conn, deadline time.Time, access access, call *api.Call, result *api.Result) *Error {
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
		return newError(problem.Internal, "encode the request: "+err.Error(), err)
	}
	answer, err := conn.Call(ctx, deadline, request)
	if err != nil {
		return unreachable(err)
	}
	// The result's strings alias a copy, so that keeping one does not keep other calls' answers alive.
	if err := result.UnmarshalVTUnsafe(bytes.Clone(answer)); err != nil {
		return newError(problem.Internal, "decode the answer: "+err.Error(), err)
	}
	if result.Problem != nil {
		return errorFrom(result.Problem)
	}
	if call.WroteElsewhere {
		c.session.cover(strays)
	}
	return nil
}

// unreachable explains why a call got no answer.
func unreachable(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if reason, ok := errors.AsType[notNow](err); ok {
		return newError(problem.Unavailable, string(reason), nil)
	}
	if errors.Is(err, callstream.ErrBusy) {
		return newError(problem.Overloaded, "the server is overloaded: "+err.Error(), err)
	}
	return newError(problem.Unavailable, "no answer from tagshard: "+err.Error(), err)
}

// leavesDoubt reports whether a write that failed so may have been applied.
func leavesDoubt(failure *Error) bool {
	return failure.is(problem.OutcomeUnknown) || failure.is(problem.Internal) || errors.Is(failure, callstream.ErrNoAnswer)
}

// isVerdict reports whether the failure is the operation's own answer, which the request
// id makes the same for every attempt. The others say nothing of an earlier attempt.
func isVerdict(failure *Error) bool {
	switch problem.Code(failure.Code) {
	case problem.Unauthenticated, problem.Forbidden, problem.NotInitialized, problem.AlreadyInitialized, problem.Internal:
		return false
	default:
		return !transient(failure)
	}
}

// suggestsAnotherServer reports whether the server may be cut off from the nodes.
func suggestsAnotherServer(failure *Error) bool {
	return failure.is(problem.Unavailable) || failure.is(problem.OutcomeUnknown) || failure.is(problem.NotInitialized)
}
