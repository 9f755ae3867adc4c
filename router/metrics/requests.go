// Package metrics tells operators what a server is doing: it counts, times and logs
// requests, and describes the cluster to Prometheus.
//
// Every label takes its values from the program or from the cluster's layout, never
// from a request, so the series are bounded and hold no user's data. Nothing here
// runs between requests and scrapes.
package metrics

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/tagshard/tagshard/internal/problem"
)

// An outage fails every request, and a line for each would fill the disk.
const failuresLoggedPerSecond, failuresLoggedAtOnce = 10, 100

var durationBucketsSeconds = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// Face is a protocol that clients speak.
type Face string

// The faces.
const (
	HTTP Face = "http"
	GRPC Face = "grpc"
)

// Unknown names the operation of a request that matched none.
const Unknown = "unknown"

// Requests records one server's requests. It is safe for concurrent use.
type Requests struct {
	durations *prometheus.HistogramVec
	errors    *prometheus.CounterVec
	unlogged  prometheus.Counter
	logger    *slog.Logger
	// Each level has its own allowance, so that an outage's warnings cannot hide an error.
	logRoom map[slog.Level]*rate.Limiter
}

// NewRequests returns a record of no requests.
func NewRequests(logger *slog.Logger) *Requests {
	return &Requests{
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "tagshard_request_duration_seconds", Help: "Time taken to serve requests, failed ones included.", Buckets: durationBucketsSeconds,
		}, []string{"face", "operation"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tagshard_request_errors_total", Help: "Requests that failed, by the problem's code and its HTTP status.",
		}, []string{"face", "operation", "code", "status"}),
		unlogged: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "tagshard_request_errors_unlogged_total", Help: "Failures left out of the log because they came too fast.",
		}),
		logger: logger,
		logRoom: map[slog.Level]*rate.Limiter{
			slog.LevelWarn:  rate.NewLimiter(failuresLoggedPerSecond, failuresLoggedAtOnce),
			slog.LevelError: rate.NewLimiter(failuresLoggedPerSecond, failuresLoggedAtOnce),
		},
	}
}

// Collectors returns what a registry needs to export the record.
func (r *Requests) Collectors() []prometheus.Collector {
	return []prometheus.Collector{r.durations, r.errors, r.unlogged}
}

// Operation records the requests of one kind.
type Operation struct {
	requests   *Requests
	face, name string
	// durations is resolved on first use, so that an unused operation exports nothing.
	durations func() prometheus.Observer
}

// Operation returns the recorder of an operation. Call it once for each, ahead of its requests.
func (r *Requests) Operation(face Face, name string) *Operation {
	return &Operation{requests: r, face: string(face), name: name, durations: sync.OnceValue(func() prometheus.Observer {
		return r.durations.WithLabelValues(string(face), name)
	})}
}

// NewRequestID returns an id that ties a caller's error to a line of the log.
func NewRequestID() string { return rand.Text()[:16] }

// Succeeded records a request that was served. Unless debug lines are logged, it does not allocate.
func (o *Operation) Succeeded(ctx context.Context, took time.Duration, requestID string) {
	o.durations().Observe(took.Seconds())
	if o.requests.logger.Enabled(ctx, slog.LevelDebug) {
		o.log(ctx, slog.LevelDebug, "request served", took, requestID)
	}
}

// Failed records a request that ended in err.
func (o *Operation) Failed(ctx context.Context, took time.Duration, requestID string, err error) {
	code := problem.From(err).Code
	o.durations().Observe(took.Seconds())
	o.requests.errors.WithLabelValues(o.face, o.name, string(code), strconv.Itoa(code.Status())).Inc()

	level := levelOf(code)
	switch {
	case level == slog.LevelDebug:
		// The detail may quote the request, which is the caller's to keep.
		o.log(ctx, level, "request refused", took, requestID, slog.String("code", string(code)))
	case !o.requests.logger.Enabled(ctx, level):
	case o.requests.logRoom[level].Allow():
		o.log(ctx, level, "request failed", took, requestID, slog.String("code", string(code)), slog.Any("error", err))
	default:
		o.requests.unlogged.Inc()
	}
}

// Abandoned records a request whose caller hung up. Whatever then went wrong is not the server's failure.
func (o *Operation) Abandoned(ctx context.Context, took time.Duration, requestID string) {
	const statusCallerGone = "499" // as proxies log it
	o.durations().Observe(took.Seconds())
	o.requests.errors.WithLabelValues(o.face, o.name, "abandoned", statusCallerGone).Inc()
	o.log(ctx, slog.LevelDebug, "request abandoned", took, requestID)
}

func levelOf(code problem.Code) slog.Level {
	switch code {
	case problem.Internal:
		return slog.LevelError
	case problem.Unavailable, problem.OutcomeUnknown, problem.Overloaded:
		return slog.LevelWarn
	default:
		return slog.LevelDebug
	}
}

func (o *Operation) log(ctx context.Context, level slog.Level, message string, took time.Duration, requestID string, more ...slog.Attr) {
	attrs := []slog.Attr{slog.String("face", o.face), slog.String("operation", o.name), slog.Float64("seconds", took.Seconds())}
	if requestID != "" {
		attrs = append(attrs, slog.String("request_id", requestID))
	}
	o.requests.logger.LogAttrs(ctx, level, message, append(attrs, more...)...)
}
