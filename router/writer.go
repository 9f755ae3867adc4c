package router

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/watermark"
)

// writer carries out one write request, which has passed the checks that need no data.
type writer struct {
	*Router
	caller    Caller
	namespace uint32
	claim     *wire.Claim // of the caller's idempotency key, if it gave one
	request   *api.RequestID
	token     watermark.Token

	wantRecords bool
	// exempt frees an import from the limit on new tags.
	exempt bool
	// prepared says that the names are resolved for the next attempt.
	prepared bool
	// beforeCreating, if set, is shown the changes that need new terms, and may stop the attempt.
	beforeCreating func(context.Context, []*change) error
	// job is set if the writes are its work, not a caller's.
	job *wire.Job
	// version is that of the dictionary, from before the names were resolved.
	version uint64
}

// message is a public request.
type message interface{ MarshalVT() ([]byte, error) }

// newWriter creates the caller's namespace if need be, and binds its idempotency key to the request.
func (r *Router) newWriter(ctx context.Context, caller Caller, request message) (*writer, error) {
	namespace, err := r.createNamespace(ctx, caller)
	w := &writer{Router: r, caller: caller, namespace: namespace}
	if err == nil && caller.IdempotencyKey != "" {
		err = w.claimKey(ctx, request)
	}
	return w, explain(err)
}

// claimKey takes a commit of its own, in the key's slot: a key reused for another
// item would never meet its first use in that item's slot.
func (w *writer) claimKey(ctx context.Context, request message) error {
	body, err := request.MarshalVT()
	if err != nil {
		return err
	}
	scope := fmt.Append(nil, w.namespace)
	if w.caller.KeyOwner != "" {
		scope = fmt.Appendf(scope, "%q", w.caller.KeyOwner)
	}
	keyDigest := sha256.Sum256(fmt.Appendf(scope, " %s", w.caller.IdempotencyKey))
	requestDigest := sha256.Sum256(fmt.Appendf(nil, "%T %q %s", request, w.caller.User, body))
	claim := &wire.Claim{KeyDigest: keyDigest[:16], RequestDigest: requestDigest[:16], AtUnixNs: time.Now().UnixNano()}
	reply, err := w.cluster.CallSlot(ctx, place.Key(claim.KeyDigest), func(group uint32) *wire.Request {
		return wire.Propose(group, &wire.Command_Claim{Claim: claim})
	})
	if w.claim = reply.GetClaim(); err == nil && !bytes.Equal(w.claim.RequestDigest, claim.RequestDigest) {
		return problem.New(problem.IdempotencyKeyReused, "the idempotency key %q was used for a different request", w.caller.IdempotencyKey)
	}
	return err
}

// write gives every pending change its result, and adds it to the token.
func (w *writer) write(ctx context.Context, changes []*change) error {
	// Receipts are kept no longer than this.
	if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > limits.RetryWindow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limits.RetryWindow)
		defer cancel()
	}
	if w.request = w.caller.Request; w.request == nil {
		w.request = w.requests.Begin()
		defer w.requests.End(w.request)
	}
	var err error
	for again := true; again && err == nil; {
		err = w.attempt(ctx, changes)
		var fenced bool
		if again, fenced = w.reopenOutdated(changes); fenced && err == nil {
			_, err = w.terms.Reach(ctx, w.version+1)
		}
	}
	w.caller.Session.wrote(w.watermarks)
	if err != nil {
		return explainWrite(err, slices.ContainsFunc(changes, (*change).applied))
	}
	for _, c := range changes {
		if c.result != nil {
			w.token.Add(c.slot, c.result.Sequence)
		}
	}
	return nil
}

// reopenOutdated makes pending again the changes whose names must be resolved anew. Fenced says that some need a newer dictionary.
func (w *writer) reopenOutdated(changes []*change) (reopened, fenced bool) {
	for _, c := range changes {
		switch c.result.GetOutcome() {
		case wire.EditResult_FENCED:
			c.result, reopened, fenced = nil, true, true
		case wire.EditResult_NEWER_TAG:
			c.result, reopened = nil, true
		}
	}
	return reopened, fenced
}

// prepare resolves the names of the pending changes.
func (w *writer) prepare(ctx context.Context, changes []*change) (err error) {
	for i, c := range changes {
		c.edit.Position, c.slot = uint32(i), place.Item(w.namespace, c.edit.Id)
	}
	if w.version, err = w.terms.Version(ctx); err != nil {
		return err
	}
	if w.job != nil {
		err = w.resolveSweep(ctx, changes)
	} else if err = w.checkNamespace(ctx, w.caller, w.namespace); err == nil {
		err = w.resolve(ctx, changes)
	}
	w.prepared = err == nil
	return explain(err) // whatever became of a new tag, no item has changed
}

// attempt prepares the pending changes if need be, and commits them.
func (w *writer) attempt(ctx context.Context, changes []*change) (err error) {
	if !w.prepared {
		err = w.prepare(ctx, changes)
	}
	w.prepared = false
	for rest := changes; len(rest) > 0 && err == nil; {
		part := firstPart(rest)
		rest, err = rest[len(part):], w.commit(ctx, part)
		if slices.ContainsFunc(part, func(c *change) bool { return c.result.GetOutcome() == wire.EditResult_NEWER_TAG }) {
			break // a later part could overtake that change
		}
	}
	return err
}

// partBytes bounds a log entry: a group is slow to answer its followers while it handles a huge one.
const partBytes = 2 << 20

func firstPart(changes []*change) []*change {
	for i, bytes := 1, 0; i < len(changes); i++ {
		if bytes += changes[i].bytes(); bytes > partBytes {
			return changes[:i]
		}
	}
	return changes
}

// commit sends the changes, then sends again with ordinals those that are for new
// items. Ordinals are taken only then, so that they follow the order of creation.
func (w *writer) commit(ctx context.Context, changes []*change) error {
	if err := w.send(ctx, pending(changes), commitEdits); err != nil {
		return err
	}
	fresh := pending(changes)
	if len(fresh) == 0 {
		return nil
	}
	offsets := make(map[string]uint32, len(fresh))
	for _, c := range fresh {
		offset, repeated := offsets[c.edit.Id]
		if !repeated {
			offset = uint32(len(offsets))
			offsets[c.edit.Id] = offset
		}
		c.offset = offset
	}
	take := &wire.TakeOrdinals{Namespace: w.namespace, Count: uint32(len(offsets))}
	reply, err := w.cluster.Call(ctx, wire.Propose(place.Catalog, &wire.Command_TakeOrdinals{TakeOrdinals: take}))
	if err != nil {
		return explain(err)
	}
	for _, c := range fresh {
		c.edit.Ordinal = uint32(reply.Number) + c.offset
	}
	return w.send(ctx, fresh, commitEdits)
}

func pending(changes []*change) (left []*change) {
	if !slices.ContainsFunc(changes, func(c *change) bool { return !c.pending() }) {
		return changes
	}
	for _, c := range changes {
		if c.pending() {
			left = append(left, c)
		}
	}
	return left
}

func (w *writer) encodeToken() string { return w.token.Encode(w.cluster.Known().GetCluster()) }
