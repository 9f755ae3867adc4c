package router

import (
	"context"
	"fmt"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// JobExtension does the share of a job that belongs to a feature outside the tag index. It runs
// before the router's own share, and must be safe to repeat. It calls carryOn between steps,
// which fails once the job has ended. By then no caller pinned to a deleted namespace can write.
type JobExtension func(ctx context.Context, r *Router, job *wire.Job, carryOn func() error) error

func (run *jobRun) extend(ctx context.Context) error {
	for _, extension := range run.extensions {
		if err := extension(ctx, run.Router, run.job, func() error { return run.report(ctx, 0, 0) }); err != nil {
			return err
		}
	}
	return nil
}

// Pin ties a caller to its namespace as that is now. NamespaceID is zero if there is none.
// A name that is used again after a deletion has a higher id.
func (r *Router) Pin(ctx context.Context, caller Caller) (_ Caller, err error) {
	caller.NamespaceID, err = r.namespace(ctx, caller)
	return caller, explain(err)
}

// BeginWrite is the start of a write that is not an item's. It checks the caller, creates its namespace
// if need be, and returns it pinned, with the claim of its idempotency key, or nil if it gave none.
func (r *Router) BeginWrite(ctx context.Context, caller Caller, request interface{ MarshalVT() ([]byte, error) }) (Caller, *wire.Claim, error) {
	if err := checkWriter(caller); err != nil {
		return caller, nil, err
	}
	w, err := r.newWriter(ctx, caller, request)
	caller.NamespaceID = w.namespace
	return caller, w.claim, err
}

// StartDailyJob starts a job of the whole cluster, unless some router has done so for the cutoff's day.
func (r *Router) StartDailyJob(ctx context.Context, action wire.Manage_Action, cutoff time.Time) error {
	_, err := r.terms.Call(ctx, wire.Propose(place.Catalog, &wire.Command_Manage{Manage: &wire.Manage{
		Action: action, CutoffUnixMs: cutoff.UnixMilli(), NowUnixMs: time.Now().UnixMilli(),
		Request: fmt.Appendf(nil, "%d %s", action, cutoff.UTC().Format(time.DateOnly)),
	}}))
	return explainWrite(err, false)
}
