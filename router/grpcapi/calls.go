package grpcapi

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
)

// exchange is a call and its result, which are reused because they have room for every operation.
type exchange struct {
	call   api.Call
	result api.Result
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (e *exchange) release() {
	*e = exchange{}
	exchanges.Put(e)
}

func (s *service) Calls(stream api.Tagshard_CallsServer) error {
	session, credential := router.NewSession(), credentialOf(stream.Context())
	return s.calls.Serve(stream.Context(), stream, func(ctx context.Context, request, room []byte) []byte {
		e := exchanges.Get().(*exchange)
		defer e.release()
		began := time.Now()
		err := survive(func() error { return s.perform(ctx, credential, session, request, &e.call, &e.result) })
		size := e.result.SizeVT()
		if err == nil && size > callstream.FreeBytes {
			err = s.checkAnswer(&e.call, size)
		}
		if failure := record(ctx, s.recorders.ofCall(&e.call), began, err); failure != nil {
			e.result = api.Result{Problem: failure}
			size = e.result.SizeVT()
		}
		answer := slices.Grow(room, size)[:size]
		_, _ = e.result.MarshalToSizedBufferVT(answer) // cannot fail: every field has generated code
		return answer
	})
}

// checkAnswer decides whether to send a large answer. That to a write is never refused for lack of room, since the write has been made.
func (s *service) checkAnswer(call *api.Call, size int) error {
	if size > limits.AnswerBytes {
		return problem.New(problem.TooLarge, "the answer is %d bytes; the limit is %d MiB. Ask for fewer items", size, limits.AnswerBytes>>20)
	}
	if operationOfCall(call) == auth.Read && !s.pool.FitsAnswer(size) {
		return capacity.ErrFull
	}
	return nil
}

func (s *service) perform(ctx context.Context, credential auth.Credential, session *router.Session, request []byte, call *api.Call, result *api.Result) error {
	if len(request) > unweighedBytes {
		bytes, err := weigh(call.ProtoReflect().Descriptor(), request)
		share := s.pool.Share(0)
		defer share.Set(0)
		if err == nil {
			err = share.GrowToDecode(int64(len(request)), bytes)
		}
		if err != nil {
			return err
		}
	}
	// The call's strings alias request, which callstream never reuses.
	if err := call.UnmarshalVTUnsafe(request); err != nil {
		return notACall(err)
	}
	grant, err := s.access.Check(ctx, credential, operationOfCall(call), call.Namespace)
	if err != nil {
		return err
	}
	caller := router.Caller{Namespace: grant.Namespace, User: call.User, IdempotencyKey: call.IdempotencyKey, Request: call.Request}
	if call.Session {
		caller.Session = session
	}
	if call.WroteElsewhere {
		session.NoteWrite()
	}
	endTurn, err := s.pool.AwaitTurn(ctx, call.GetSearch().GetLimit()+int64(len(call.GetGetItems().GetContentIds())))
	if err != nil {
		return err
	}
	defer endTurn()
	return s.dispatch(ctx, grant, caller, call, result)
}

func (s *service) dispatch(ctx context.Context, grant auth.Grant, caller router.Caller, call *api.Call, result *api.Result) (err error) {
	switch op := call.Operation.(type) {
	case *api.Call_WriteItem:
		result.Written, err = s.router.WriteItem(ctx, caller, op.WriteItem)
	case *api.Call_WriteBatch:
		result.Batch, err = s.router.WriteBatch(ctx, caller, op.WriteBatch)
	case *api.Call_GetItem:
		result.Item, err = s.router.GetItem(ctx, caller, op.GetItem)
	case *api.Call_GetItems:
		result.Items, err = s.router.GetItems(ctx, caller, op.GetItems)
	case *api.Call_GetTagging:
		result.Tagging, err = s.router.GetTagging(ctx, caller, op.GetTagging)
	case *api.Call_CreateTag:
		result.CreatedTag, err = s.router.CreateTag(ctx, caller, op.CreateTag)
	case *api.Call_GetTag:
		result.Tag, err = s.router.GetTag(ctx, caller, op.GetTag)
	case *api.Call_ListTags:
		result.Tags, err = s.router.ListTags(ctx, caller, op.ListTags)
	case *api.Call_Search:
		result.Found, err = s.router.Search(ctx, caller, op.Search)
	case *api.Call_Popular:
		result.Counts, err = s.router.Popular(ctx, caller, op.Popular)
	case *api.Call_Autocomplete:
		result.Counts, err = s.router.Autocomplete(ctx, caller, op.Autocomplete)
	case *api.Call_Suggest:
		result.Suggestions, err = s.router.Suggest(ctx, caller, op.Suggest)
	case *api.Call_RenameTag:
		result.Tag, err = s.router.RenameTag(ctx, caller, op.RenameTag)
	case *api.Call_DeleteTag:
		result.Job, err = s.router.DeleteTag(ctx, caller, op.DeleteTag)
	case *api.Call_MergeTag:
		result.Merged, err = s.router.MergeTag(ctx, caller, op.MergeTag)
	case *api.Call_ChangeSynonym:
		result.Tag, err = s.router.ChangeSynonym(ctx, caller, op.ChangeSynonym)
	case *api.Call_EraseUser:
		result.Job, err = s.router.EraseUser(ctx, caller, op.EraseUser)
	default:
		err = s.serveLinks(ctx, grant, caller, call, result)
	}
	return err
}

func (s *service) administer(ctx context.Context, grant auth.Grant, caller router.Caller, call *api.Call, result *api.Result) (err error) {
	switch op := call.Operation.(type) {
	case *api.Call_Ready:
		err = s.router.Ready(ctx)
	case *api.Call_Init:
		if result.Cluster, err = s.router.Init(ctx, op.Init); err == nil {
			err = s.access.StoreAdminKey(ctx)
		}
	case *api.Call_GetCluster:
		result.Cluster, err = s.router.Status(ctx)
	case *api.Call_Rebalance:
		result.Job, result.Moves, err = s.router.Rebalance(ctx, op.Rebalance)
	case *api.Call_PlaceTag:
		result.Placement, err = s.router.PlaceTag(ctx, caller, op.PlaceTag)
	case *api.Call_ListHotTags:
		result.Placements, err = s.router.HotTags(ctx, caller, op.ListHotTags)
	case *api.Call_CreateKey:
		result.CreatedKey, err = s.router.CreateKey(ctx, grant, call.IdempotencyKey, op.CreateKey)
	case *api.Call_ListKeys:
		result.Keys, err = s.router.ListKeys(ctx, grant)
	case *api.Call_RevokeKey:
		err = s.router.RevokeKey(ctx, grant, op.RevokeKey)
	case *api.Call_ListJobs:
		result.Jobs, err = grant.Within(s.router).ListJobs(ctx)
	case *api.Call_GetJob:
		result.Job, err = grant.Within(s.router).GetJob(ctx, op.GetJob.Id)
	case *api.Call_CancelJob:
		result.Job, err = grant.Within(s.router).CancelJob(ctx, op.CancelJob.Id)
	case *api.Call_ListNamespaces:
		result.Namespaces, err = grant.Within(s.router).ListNamespaces(ctx)
	case *api.Call_CreateNamespace:
		if _, err = grant.Confine(op.CreateNamespace.Name); err == nil {
			err = s.router.CreateNamespace(ctx, op.CreateNamespace)
		}
	case *api.Call_DeleteNamespace:
		if _, err = grant.Confine(op.DeleteNamespace.Name); err == nil {
			result.Job, err = s.router.DeleteNamespace(ctx, caller, op.DeleteNamespace)
		}
	default:
		err = problem.New(problem.InvalidRequest, "this server does not know the operation; it may be older than the SDK")
	}
	return err
}
