// Package problem is the vocabulary of errors that reach users: a stable code,
// and a detail that names the cause.
package problem

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// Code names a kind of problem. Programs match on it, so it never changes.
type Code string

// The codes. Every one but OutcomeUnknown and Internal means that the write was not applied.
const (
	InvalidRequest       Code = "invalid_request"
	InvalidTagName       Code = "invalid_tag_name"
	InvalidQuery         Code = "invalid_query"
	InvalidPage          Code = "invalid_page"
	InvalidToken         Code = "invalid_token"
	InvalidBackup        Code = "invalid_backup"
	LimitExceeded        Code = "limit_exceeded"
	IdempotencyKeyReused Code = "idempotency_key_reused"
	Unauthenticated      Code = "unauthenticated"
	Forbidden            Code = "forbidden"
	UserBlocked          Code = "user_blocked"
	URLBlocked           Code = "url_blocked"
	NotFound             Code = "not_found"
	MethodNotAllowed     Code = "method_not_allowed"
	VersionConflict      Code = "version_conflict"
	AlreadyInitialized   Code = "already_initialized"
	KeyExists            Code = "key_exists"
	AccountExists        Code = "account_exists"
	NameInUse            Code = "name_in_use"
	NotCancellable       Code = "not_cancellable"
	NotEmpty             Code = "not_empty"
	CannotRebalance      Code = "cannot_rebalance"
	RateLimited          Code = "rate_limited"
	TooLarge             Code = "too_large"
	Overloaded           Code = "overloaded"
	Unavailable          Code = "unavailable"
	NotInitialized       Code = "not_initialized"
	OutcomeUnknown       Code = "outcome_unknown"
	Internal             Code = "internal"
)

// Status returns the code's HTTP status.
func (c Code) Status() int {
	switch c {
	case InvalidRequest, InvalidTagName, InvalidQuery, InvalidPage, InvalidToken, InvalidBackup, LimitExceeded:
		return http.StatusBadRequest
	case IdempotencyKeyReused:
		return http.StatusUnprocessableEntity
	case Unauthenticated:
		return http.StatusUnauthorized
	case Forbidden, UserBlocked, URLBlocked:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case MethodNotAllowed:
		return http.StatusMethodNotAllowed
	case NameInUse, NotCancellable, CannotRebalance, NotEmpty, VersionConflict, AlreadyInitialized, KeyExists, AccountExists:
		return http.StatusConflict
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Overloaded, RateLimited:
		return http.StatusTooManyRequests
	case Unavailable, NotInitialized, OutcomeUnknown:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

// Error is a problem.
type Error struct {
	Code   Code
	Detail string
	// RetryAfter is how long to wait before trying again, if that is known.
	RetryAfter time.Duration
}

// New returns a problem whose detail is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Detail }

// From returns the problem in err's chain. Any other error is Internal.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return &Error{Code: Internal, Detail: err.Error()}
}

// Is reports whether err is a problem with this code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Trailer is the gRPC trailer that holds the Message of a refused stream.
const Trailer = "tagshard-problem-bin"

// Message returns the problem's form on the wire.
func (e *Error) Message() *api.Problem {
	return &api.Problem{Code: string(e.Code), Detail: e.Detail, RetryAfterMs: e.RetryAfter.Milliseconds()}
}

// FromMessage reverses Message.
func FromMessage(m *api.Problem) *Error {
	return &Error{Code: Code(m.GetCode()), Detail: m.GetDetail(), RetryAfter: time.Duration(m.GetRetryAfterMs()) * time.Millisecond}
}
