package router

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// RenameTag gives a tag a new name, and frees the old one.
func (r *Router) RenameTag(ctx context.Context, caller Caller, rename *api.RenameTag) (*api.Tag, error) {
	return r.respell(ctx, caller, rename, wire.Manage_RENAME, rename.Id, rename.Name)
}

// ChangeSynonym adds another name for a tag, or removes one.
func (r *Router) ChangeSynonym(ctx context.Context, caller Caller, change *api.ChangeSynonym) (*api.Tag, error) {
	action := wire.Manage_ADD_SYNONYM
	if change.Remove {
		action = wire.Manage_REMOVE_SYNONYM
	}
	return r.respell(ctx, caller, change, action, change.Id, change.Name)
}

func (r *Router) respell(ctx context.Context, caller Caller, request message, action wire.Manage_Action, id, raw string) (*api.Tag, error) {
	name, err := tagname.Parse(raw)
	if err != nil {
		return nil, err
	}
	reply, err := r.manage(ctx, caller, request, &wire.Manage{
		Action: action, TagId: id, Name: &wire.Spelling{Name: name.Display, Key: name.Key},
	}, term.NotFound(id))
	if err != nil {
		return nil, err
	}
	tags, err := r.countTags(ctx, caller, reply.Terms[0].Namespace, nil, reply.Terms[0])
	if err != nil {
		return nil, explainWrite(err, true)
	}
	return tags[0], nil
}

// DeleteTag takes a tag off every item, and frees its names. It returns the sweep that tidies up.
func (r *Router) DeleteTag(ctx context.Context, caller Caller, request *api.DeleteTag) (*api.Job, error) {
	return firstJob(r.manage(ctx, caller, request, &wire.Manage{Action: wire.Manage_DELETE, TagId: request.Id}, term.NotFound(request.Id)))
}

// MergeTag makes two tags one. The names and the id of the first keep resolving, to the second.
func (r *Router) MergeTag(ctx context.Context, caller Caller, merge *api.MergeTag) (*api.MergeResult, error) {
	result, err := r.previewMerge(ctx, caller, merge)
	if merge.DryRun {
		return result, explain(err)
	}
	// If the ids no longer name two tags, this may be a retry of a merge that was applied. The catalog knows.
	if err != nil {
		if code := problem.From(err).Code; code != problem.NotFound && code != problem.NameInUse {
			return nil, explain(err)
		}
	}
	reply, err := r.manage(ctx, caller, merge, &wire.Manage{
		Action: wire.Manage_MERGE, TagId: merge.Id, IntoId: merge.Into,
		Counts: []uint64{result.GetSourceCount(), result.GetTargetCount(), result.GetMergedCount()},
	}, term.NotFound(merge.Id))
	if err != nil {
		return nil, err
	}
	result = describeMerge(reply.Terms[0], reply.Numbers)
	result.Job = describeJob(reply.Jobs[0]).Id
	return result, nil
}

func describeMerge(merged *wire.Term, counts []uint64) *api.MergeResult {
	return &api.MergeResult{Tag: describeTag(merged, counts[2]), SourceCount: counts[0], TargetCount: counts[1], MergedCount: counts[2]}
}

func (r *Router) previewMerge(ctx context.Context, caller Caller, merge *api.MergeTag) (*api.MergeResult, error) {
	source, err := r.findTag(ctx, caller, merge.Id)
	if err != nil {
		return nil, err
	}
	into, err := r.findTag(ctx, caller, merge.Into)
	if err != nil {
		return nil, err
	}
	merged, err := term.Merge(source.Term, into.Term)
	if err != nil {
		return nil, err
	}
	x, err := r.openIndex(ctx, caller, into.Namespace, nil)
	if err != nil {
		return nil, err
	}
	counts, err := x.countWithin(ctx, nil, []*wire.Term{source.Term, into.Term, merged})
	if err != nil {
		return nil, err
	}
	result := describeMerge(merged, counts)
	result.DryRun = true
	return result, nil
}

// EraseUser starts a job that takes a user's id off all records in the namespace.
func (r *Router) EraseUser(ctx context.Context, caller Caller, erase *api.EraseUser) (*api.Job, error) {
	if erase.User == "" {
		return nil, problem.New(problem.InvalidRequest, "the user to erase is empty")
	}
	if err := checkText("the user to erase", erase.User, limits.LabelBytes); err != nil {
		return nil, err
	}
	return firstJob(r.manage(ctx, caller, erase, &wire.Manage{Action: wire.Manage_ERASE_USER, User: erase.User, RemoveTaggings: erase.RemoveTaggings}, nil))
}

// manage applies a change in the caller's namespace once, and returns when it holds on every
// router. If that namespace does not exist it returns absent, or creates it if that is nil.
func (r *Router) manage(ctx context.Context, caller Caller, request message, manage *wire.Manage, absent error) (*wire.Reply, error) {
	if err := checkWriter(caller); err != nil {
		return nil, err
	}
	w := &writer{Router: r, caller: caller}
	var err error
	if w.namespace, err = r.namespace(ctx, caller); err != nil {
		return nil, explain(err)
	}
	if w.namespace != 0 || absent == nil {
		if w, err = r.newWriter(ctx, caller, request); err != nil {
			return nil, err
		}
	} else if caller.Request == nil { // else this may be the retry of the namespace's deletion
		return nil, absent
	}
	id := caller.Request
	if id == nil {
		id = r.requests.Begin()
		defer r.requests.End(id)
	}
	try := fmt.Sprint(id.Sender, id.Sequence)
	if w.claim != nil {
		try = fmt.Sprintf("%x %d", w.claim.KeyDigest, w.claim.AtUnixNs)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %q %s", manage.Action, cmp.Or(caller.Namespace, DefaultNamespace), try))
	manage.Namespace, manage.Request, manage.NowUnixMs = w.namespace, digest[:16], time.Now().UnixMilli()
	reply, err := r.terms.Call(ctx, wire.Propose(place.Catalog, &wire.Command_Manage{Manage: manage}))
	switch {
	case w.namespace == 0 && problem.Is(err, problem.NotFound):
		return nil, absent
	case err != nil:
		return nil, explainWrite(err, reply != nil)
	case manage.Action == wire.Manage_CREATE: // no router has cached that it did not exist
		return reply, nil
	}
	return reply, explainWrite(dictionary.AwaitRouters(ctx, r.cluster, reply.DictionaryVersion), true)
}
