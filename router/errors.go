package router

import (
	"errors"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
	"github.com/tagshard/tagshard/router/watermark"
)

// explain turns any error of a read, or of the steps before a write, into a problem.
func explain(err error) error {
	if err == nil {
		return nil
	}
	refused, ok := errors.AsType[*cluster.Error](err)
	switch {
	case errors.Is(err, watermark.ErrLagging), errors.Is(err, dictionary.ErrNoLease):
		return problem.New(problem.Unavailable, "%v", err)
	case !ok:
		return problem.From(err)
	case refused.Last.Reason == wire.Refusal_REJECTED:
		return problem.New(problem.Internal, "%v", err)
	case refused.Last.Reason == wire.Refusal_OVERLOADED, refused.Last.Reason == wire.Refusal_BUSY:
		return problem.New(problem.Overloaded, "%v. Nothing was written", err)
	default:
		return problem.New(problem.Unavailable, "%v. Nothing was written", err)
	}
}

// explainWrite is explain for the step that commits a write, part of which may be done.
func explainWrite(err error, partlyDone bool) error {
	if refused, ok := errors.AsType[*cluster.Error](err); err != nil && partlyDone || ok && refused.MayHaveApplied {
		return problem.New(problem.OutcomeUnknown, "%v. The write may have been applied", err)
	}
	return explain(err)
}
