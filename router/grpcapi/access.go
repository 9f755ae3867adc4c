package grpcapi

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
)

// connectTimeout lets the reason for refusing a call stream reach the SDK before it tries another server.
const connectTimeout = 1500 * time.Millisecond

func operationOfMethod(method string) auth.Operation {
	switch method {
	case api.Tagshard_Calls_FullMethodName:
		return auth.Connect
	case api.Tagshard_Import_FullMethodName:
		return auth.Import
	case api.Tagshard_Export_FullMethodName:
		return auth.Export
	case api.Tagshard_Verify_FullMethodName:
		return auth.Verify
	case api.Tagshard_Backup_FullMethodName:
		return auth.Backup
	case api.Tagshard_Restore_FullMethodName:
		return auth.Restore
	default:
		return auth.Unlisted
	}
}

func operationOfCall(call *api.Call) auth.Operation {
	switch call.Operation.(type) {
	case *api.Call_Search, *api.Call_GetItem, *api.Call_GetItems, *api.Call_GetTagging, *api.Call_GetTag, *api.Call_ListTags, *api.Call_Ready,
		*api.Call_Popular, *api.Call_Autocomplete, *api.Call_Suggest, *api.Call_PopularLinks:
		return auth.Read
	case *api.Call_WriteItem, *api.Call_WriteBatch, *api.Call_CreateTag, *api.Call_CreateAccount:
		return auth.Write
	case *api.Call_RenameTag, *api.Call_DeleteTag, *api.Call_MergeTag, *api.Call_ChangeSynonym:
		return auth.ManageTags
	case *api.Call_GetLink:
		return auth.ReadLink
	case *api.Call_CreateLink, *api.Call_DeleteLink:
		return auth.WriteLink
	case *api.Call_GetAccount, *api.Call_BlockAccount:
		return auth.ManageAccounts
	case *api.Call_EraseUser:
		return auth.EraseUser
	case *api.Call_ListJobs, *api.Call_GetJob, *api.Call_CancelJob:
		return auth.ManageJobs
	case *api.Call_ListNamespaces, *api.Call_CreateNamespace, *api.Call_DeleteNamespace:
		return auth.ManageNamespaces
	case *api.Call_CreateKey, *api.Call_ListKeys, *api.Call_RevokeKey:
		return auth.ManageKeys
	case *api.Call_Rebalance:
		return auth.Rebalance
	case *api.Call_PlaceTag, *api.Call_ListHotTags:
		return auth.PlaceTags
	case *api.Call_Init:
		return auth.Init
	case *api.Call_GetCluster:
		return auth.Status
	default:
		return auth.Unlisted
	}
}

func credentialOf(ctx context.Context) auth.Credential {
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		return auth.ParseAuthorization(values[0])
	}
	return auth.Credential{}
}

var errTooManyStreams = problem.New(problem.Overloaded, "this server has %d streams open, which is the limit", maxStreams)

// admitStream checks every method's key, and that there is room for it, before any of its messages is read.
func (s *service) admitStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	began, op := time.Now(), operationOfMethod(info.FullMethod)
	if !s.streams.TryAcquire(1) {
		return s.refuseStream(stream, began, errTooManyStreams)
	}
	defer s.streams.Release(1)
	if _, err := s.check(stream.Context(), op, ""); err != nil {
		return s.refuseStream(stream, began, err)
	}
	bytes, patience := int64(capacity.TransferBytes), capacity.TransferStalls*s.stall
	switch op {
	case auth.Connect, auth.Verify:
		bytes, patience = 0, s.stall
	case auth.Backup, auth.Restore:
		bytes = capacity.BackupBytes
	}
	share := s.pool.Share(0)
	if err := share.Grow(bytes); err != nil {
		return s.refuseStream(stream, began, err)
	}
	defer share.Set(0)
	watched := newImpatient(stream, patience)
	defer watched.stop()
	return handle(server, watched)
}

func (s *service) refuseStream(stream grpc.ServerStream, began time.Time, err error) error {
	refusal := record(stream.Context(), s.recorders.ofStream(stream.Context()), began, err)
	encoded, _ := refusal.MarshalVT() // cannot fail: every field has generated code
	stream.SetTrailer(metadata.Pairs(problem.Trailer, string(encoded)))
	code := codes.Unavailable
	switch problem.Code(refusal.Code) {
	case problem.Unauthenticated:
		code = codes.Unauthenticated
	case problem.Forbidden:
		code = codes.PermissionDenied
	case problem.Overloaded:
		code = codes.ResourceExhausted
	}
	return status.Error(code, refusal.Detail)
}

// refuseUnary keeps a future unary method from slipping past admitStream.
func refuseUnary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "this server has only streaming methods")
}

// check asks the guard about a stream, whose context has no deadline.
func (s *service) check(ctx context.Context, op auth.Operation, namespace string) (auth.Grant, error) {
	timeout := limits.DefaultDeadline
	if op == auth.Connect {
		timeout = connectTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.access.Check(ctx, credentialOf(ctx), op, namespace)
}
