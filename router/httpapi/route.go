package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/metrics"
)

// route is one operation: how to serve it, and what OpenAPI says of it.
type route struct {
	operation             auth.Operation
	method, path, summary string
	// input and output are the types that describe the request and the answer.
	input, output reflect.Type
	// parameters describes the query string of a route whose body is a file.
	parameters reflect.Type
	// statuses are those of a success, the usual one first.
	statuses []int
	// lenient ignores unknown fields and parameters, and takes null as absent.
	lenient bool
	// anySite lets other sites' pages lead here, under any Host.
	anySite bool
	// unrecorded keeps what monitors ask out of the metrics and the log. Any other route is given a recorder.
	unrecorded bool
	recorder   *metrics.Operation
	// serve writes the answer, or returns an error having written nothing.
	serve func(*call) error
}

// call is one request being served.
type call struct {
	w        http.ResponseWriter
	r        *http.Request
	deadline time.Duration
	// admitted ends one deadline after the request was let in. It is nil on a public route.
	admitted context.Context
	caller   router.Caller
	grant    auth.Grant
	// recorder is nil if the call is not to be recorded, or has been.
	recorder  *metrics.Operation
	began     time.Time
	requestID string
	// share is the call's part of pool, which all calls draw on.
	pool  *capacity.Pool
	share capacity.Share
	// reads says that the call changes nothing, and so may be refused after it has run.
	reads bool
	stall time.Duration
	// itemID and tagID are the path's {id} and {tag_id}, decoded. subject is any other parameter.
	itemID, tagID, subject string
	// lenient is the route's.
	lenient bool
	// status is that of a successful answer. An operation may pick another of its route's.
	status int
	// uploading says that a refusal may come while the client is sending a file.
	uploading bool
}

// noInput is the input of an operation that takes only its path.
type noInput struct{}

// noContent is the answer of a route whose status is 204.
type noContent struct{}

// jsonRoute returns the route of an operation that answers in JSON, within the
// deadline. In is a flat struct, whose fields come from the query string of a
// GET, the body of a POST, PUT or PATCH, and either for a DELETE.
func jsonRoute[In, Out any](operation auth.Operation, method, path, summary string,
	operate func(context.Context, *call, *In) (Out, error), statuses ...int,
) route {
	if len(statuses) == 0 {
		statuses = []int{http.StatusOK}
	}
	fields := fieldsOf(reflect.TypeFor[In]())
	return route{
		operation: operation, method: method, path: path, summary: summary, statuses: statuses,
		input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		serve: func(c *call) error {
			in := new(In)
			if err := fields.decode(c, method, in); err != nil {
				return err
			}
			ctx := c.admitted
			if ctx == nil || c.r.ContentLength != 0 { // the time that a body takes to arrive is the client's
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(c.r.Context(), c.deadline)
				defer cancel()
			}
			c.status = statuses[0]
			out, err := operate(ctx, c, in)
			if err != nil {
				return err
			}
			if c.status == http.StatusNoContent {
				c.w.WriteHeader(c.status)
				return nil
			}
			return c.writeJSON(c.status, &out)
		},
	}
}
