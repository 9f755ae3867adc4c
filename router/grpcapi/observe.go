package grpcapi

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/danielgtaylor/huma/v2/casing"
	"google.golang.org/grpc"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/metrics"
)

// recorders has one recorder for each operation in service.proto, named as it is there.
type recorders struct {
	calls   map[reflect.Type]*metrics.Operation
	streams map[string]*metrics.Operation
	unknown *metrics.Operation
}

func newRecorders(requests *metrics.Requests) recorders {
	r := recorders{
		calls: map[reflect.Type]*metrics.Operation{}, streams: map[string]*metrics.Operation{},
		unknown: requests.Operation(metrics.GRPC, metrics.Unknown),
	}
	var call api.Call
	operations := call.ProtoReflect().Descriptor().Oneofs().ByName("operation").Fields()
	for i := range operations.Len() {
		call.ProtoReflect().Mutable(operations.Get(i))
		r.calls[reflect.TypeOf(call.Operation)] = requests.Operation(metrics.GRPC, string(operations.Get(i).Name()))
	}
	for _, stream := range api.Tagshard_ServiceDesc.Streams {
		r.streams[stream.StreamName] = requests.Operation(metrics.GRPC, casing.Snake(stream.StreamName))
	}
	return r
}

func (r recorders) ofCall(call *api.Call) *metrics.Operation {
	if recorder := r.calls[reflect.TypeOf(call.Operation)]; recorder != nil {
		return recorder
	}
	return r.unknown
}

func (r recorders) ofStream(ctx context.Context) *metrics.Operation {
	method, _ := grpc.Method(ctx)
	return r.streams[path.Base(method)]
}

// guard runs the operation of the stream that ctx belongs to, and returns its problem or nil.
func (s *service) guard(ctx context.Context, operation func() error) *api.Problem {
	began := time.Now()
	return record(ctx, s.recorders.ofStream(ctx), began, survive(operation))
}

// panicError holds a stack, which is for the log and not for the caller.
type panicError struct {
	cause any
	stack []byte
}

func (p *panicError) Error() string { return fmt.Sprintf("panic: %v\n%s", p.cause, p.stack) }

func (p *panicError) Unwrap() error {
	return problem.New(problem.Internal, "the server failed; its log has the cause")
}

// survive runs an operation. As with net/http, a panic fails the one request and not the process.
func survive(operation func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicError{cause, debug.Stack()}
		}
	}()
	return operation()
}

// record notes how a request ended, and returns its problem or nil.
func record(ctx context.Context, recorder *metrics.Operation, began time.Time, err error) *api.Problem {
	took := time.Since(began)
	if err == nil {
		recorder.Succeeded(ctx, took, "")
		return nil
	}
	failure := problem.From(err).Message()
	failure.RequestId = metrics.NewRequestID()
	if _, panicked := errors.AsType[*panicError](err); !panicked && errors.Is(ctx.Err(), context.Canceled) {
		recorder.Abandoned(ctx, took, failure.RequestId)
	} else {
		recorder.Failed(ctx, took, failure.RequestId, err)
	}
	return failure
}
