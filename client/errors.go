package client

import (
	"errors"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/problem"
)

// Kinds of [Error], for [errors.Is].
var (
	// ErrInvalid is bad input: a name, query, page, token or backup, a request past a
	// limit, or an idempotency key reused for another write.
	ErrInvalid = errors.New("invalid request")
	// ErrNotFound is an item, tag, tagging, job, namespace, link or account that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrVersionConflict is a write whose [IfVersion] did not match.
	ErrVersionConflict = errors.New("version conflict")
	// ErrNameInUse is a rename or synonym whose name is another tag's, or a merge of a tag into itself.
	ErrNameInUse = errors.New("name in use")
	// ErrNotCancellable is an attempt to cancel a job that must run to its end.
	ErrNotCancellable = errors.New("not cancellable")
	// ErrNotEmpty is a [Client.Restore] into a cluster that holds data, or part of another backup.
	ErrNotEmpty = errors.New("not empty")
	// ErrCannotRebalance is a goal that would leave a group short of replicas, or needs one that has no majority.
	ErrCannotRebalance = errors.New("cannot rebalance")
	// ErrRateLimited is a user who makes new tags too fast. The call is not retried: see [Error.RetryAfter].
	ErrRateLimited = errors.New("rate limited")
	// ErrUnauthenticated is an API key that is missing, wrong or revoked.
	ErrUnauthenticated = errors.New("unauthenticated")
	// ErrForbidden is a request that this caller may not make.
	ErrForbidden = errors.New("forbidden")
	// ErrBlocked is a link whose URL is on a blocklist, or whose user is blocked.
	ErrBlocked = errors.New("blocked")
	// ErrAccountExists is a new account whose email or token is another's.
	ErrAccountExists = errors.New("account exists")
	// ErrOverloaded is a refusal for lack of capacity that lasted until the deadline.
	ErrOverloaded = errors.New("overloaded")
	// ErrUnavailable is a request that could not be served before its context
	// ended. If it was a write, it was not applied.
	ErrUnavailable = errors.New("unavailable")
	// ErrOutcomeUnknown is a write that may have been applied, or may yet be.
	// With an [IdempotencyKey] it is safe to repeat.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrNotInitialized is a request to a cluster that still waits for [Client.Init].
	ErrNotInitialized = errors.New("not initialized")
	// ErrAlreadyInitialized is a second [Client.Init].
	ErrAlreadyInitialized = errors.New("already initialized")
	// ErrClosed is a call on a closed client.
	ErrClosed = callstream.ErrClosed
)

var kinds = map[problem.Code]error{
	problem.InvalidRequest:       ErrInvalid,
	problem.InvalidTagName:       ErrInvalid,
	problem.InvalidQuery:         ErrInvalid,
	problem.InvalidPage:          ErrInvalid,
	problem.InvalidToken:         ErrInvalid,
	problem.InvalidBackup:        ErrInvalid,
	problem.NotEmpty:             ErrNotEmpty,
	problem.LimitExceeded:        ErrInvalid,
	problem.TooLarge:             ErrInvalid,
	problem.IdempotencyKeyReused: ErrInvalid,
	problem.NotFound:             ErrNotFound,
	problem.VersionConflict:      ErrVersionConflict,
	problem.NameInUse:            ErrNameInUse,
	problem.NotCancellable:       ErrNotCancellable,
	problem.CannotRebalance:      ErrCannotRebalance,
	problem.RateLimited:          ErrRateLimited,
	problem.Unauthenticated:      ErrUnauthenticated,
	problem.NotInitialized:       ErrNotInitialized,
	problem.Forbidden:            ErrForbidden,
	problem.AlreadyInitialized:   ErrAlreadyInitialized,
	problem.UserBlocked:          ErrBlocked,
	problem.URLBlocked:           ErrBlocked,
	problem.AccountExists:        ErrAccountExists,
	problem.Overloaded:           ErrOverloaded,
	problem.Unavailable:          ErrUnavailable,
	problem.OutcomeUnknown:       ErrOutcomeUnknown,
}

// Error is the failure of a call.
type Error struct {
	// Code is the stable code that the HTTP API also gives, such as "invalid_query".
	Code string
	// Detail names the cause, for people.
	Detail string
	// RetryAfter is how long to wait after [ErrRateLimited].
	RetryAfter time.Duration
	// RequestID finds the call in the server's log. It is empty unless a server gave the error.
	RequestID string

	cause error
}

// Error returns the detail.
func (e *Error) Error() string { return e.Detail }

// Is reports whether target is the error's kind, such as [ErrNotFound].
func (e *Error) Is(target error) bool {
	kind, ok := kinds[problem.Code(e.Code)]
	return ok && kind == target
}

// Unwrap returns what ended the call on this side, such as [context.Canceled], or nil.
func (e *Error) Unwrap() error { return e.cause }

func (e *Error) is(code problem.Code) bool { return e.Code == string(code) }

func newError(code problem.Code, detail string, cause error) *Error {
	return &Error{Code: string(code), Detail: detail, cause: cause}
}

func errorFrom(p *api.Problem) *Error {
	return &Error{Code: p.GetCode(), Detail: p.GetDetail(), RetryAfter: problem.FromMessage(p).RetryAfter, RequestID: p.GetRequestId()}
}
