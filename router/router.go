// Package router holds every public operation, written once; the HTTP and gRPC faces
// in its subfolders only translate. A router validates input, resolves names to
// terms, routes by slot and gathers answers. It keeps nothing but caches, so any
// router can serve any request. Its errors are *problem.Error.
package router

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/requestid"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
	"github.com/tagshard/tagshard/router/watermark"
)

// DefaultNamespace is the namespace of a caller that names none.
const DefaultNamespace = "default"

// Caller is what a request says about who makes it.
type Caller struct {
	Namespace      string
	User           string
	IdempotencyKey string
	// KeyOwner, if set, has idempotency keys of their own, apart from the rest of the namespace's.
	KeyOwner string
	// Request makes a write that the caller retries apply once. Without it the router covers its own retries.
	Request *api.RequestID
	// Session, if set, makes reads of the index include the session's earlier writes.
	Session *Session
	// NamespaceID, which Pin sets, makes a write fail once that namespace is deleted, instead of creating it anew.
	NamespaceID uint32
}

// Router serves the public operations. It is safe for concurrent use.
type Router struct {
	cluster    *cluster.Cluster
	terms      *dictionary.Dictionary
	watermarks *watermark.Tracker
	requests   *requestid.Source
	// sweptRound is the first round after the last sweep ended. An older view of the
	// index may hold the swept tag's number, under which searches no longer look.
	sweptRound atomic.Uint64

	extensions []JobExtension
	stopJobs   context.CancelFunc
	jobs       sync.WaitGroup
}

// New returns a router for a cluster.
func New(c *cluster.Cluster, extensions ...JobExtension) *Router {
	ctx, stop := context.WithCancel(context.Background())
	r := &Router{cluster: c, watermarks: watermark.NewTracker(c), requests: requestid.NewSource(), extensions: extensions, stopJobs: stop}
	r.terms = dictionary.New(c, func() { r.sweptRound.Store(r.watermarks.NextRound()) })
	if c.Self() != "" {
		r.jobs.Go(func() { r.runJobs(ctx) })
	}
	return r
}

// Close stops the router's background work.
func (r *Router) Close() {
	r.stopJobs()
	r.jobs.Wait()
	r.terms.Close()
	r.watermarks.Close()
}

// Ready returns nil if requests can be served: every group has a leader, and the index is keeping up.
func (r *Router) Ready(ctx context.Context) error {
	_, err := r.watermarks.Recent(ctx)
	if err == nil {
		err = r.barrier(ctx, place.Catalog)
	}
	return explain(err)
}

// namespace returns the id of the caller's namespace, or zero if nothing was ever written to it.
func (r *Router) namespace(ctx context.Context, caller Caller) (uint32, error) {
	key, err := namespaceKey(caller)
	if err != nil {
		return 0, err
	}
	found, err := r.terms.FindOne(ctx, key)
	return found.GetNumber(), err
}

// checkNamespace fails if the caller's namespace is no longer the one with the id.
func (r *Router) checkNamespace(ctx context.Context, caller Caller, id uint32) error {
	current, err := r.namespace(ctx, caller)
	if err == nil && current != id {
		return problem.New(problem.Unavailable, "the namespace was deleted during the request")
	}
	return err
}

// createNamespace returns the id of the caller's namespace, which it creates if need be, unless the caller is pinned.
func (r *Router) createNamespace(ctx context.Context, caller Caller) (uint32, error) {
	if caller.NamespaceID != 0 {
		return caller.NamespaceID, r.checkNamespace(ctx, caller, caller.NamespaceID)
	}
	if id, err := r.namespace(ctx, caller); id != 0 || err != nil {
		return id, err
	}
	key, _ := namespaceKey(caller)
	created, err := r.terms.Create(ctx, []*wire.Term{key.Term()}, "")
	if err != nil {
		return 0, err
	}
	return created[0].Number, nil
}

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
