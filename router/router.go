// Package router holds every public operation, written once; the HTTP and gRPC faces
// in its subfolders only translate. A router validates input, resolves names to
// terms, routes by slot and gathers answers. It keeps nothing but caches, so any
// router can serve any request. Its errors are *problem.Error.
package router

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/requestid"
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
