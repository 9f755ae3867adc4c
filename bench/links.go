package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/client"
)

const (
	// linkRounds is how often the two requests take turns, so that a drift in the machine's speed falls on both.
	linkRounds = 5
	// browserAgent is as long as a real one, since the redirect searches it for the names of bots.
	browserAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
)

var errClicksMissing = errors.New("the counted clicks differ from the redirects")

// LinkConfig describes a measurement of short links.
type LinkConfig struct {
	Links int
	// Creators make the links, and Callers follow them.
	Creators, Callers int
	// Duration is the measured time for each of the two requests.
	Duration time.Duration
}

// Validate refuses a config that could measure nothing.
func (c LinkConfig) Validate() error {
	if min(c.Links, c.Creators, c.Callers) < 1 || c.Duration <= 0 {
		return errors.New("the links, creators, callers and duration must all be positive")
	}
	return nil
}

// LinkReport is what RunLinks measured.
type LinkReport struct {
	Namespace string `json:"namespace"`
	// Results are those of create, first-redirect, healthz and redirect.
	Results []Result `json:"results"`
	// RedirectShare is the rate of cached redirects over that of /healthz.
	RedirectShare float64 `json:"redirect_share"`
	// Clicks is how many the server counted, which is every redirect.
	Clicks int64 `json:"clicks"`
}

// WriteTable prints the report for people.
func (r LinkReport) WriteTable(w io.Writer) error {
	const row = "%-15s %10v %11v %8v %8v\n"
	text := fmt.Sprintf(row, "operation", "count", "per second", "p50 ms", "p99 ms")
	for _, result := range r.Results {
		text += fmt.Sprintf(row, result.Operation, result.Count, int64(result.PerSecond), result.Latency.P50, result.Latency.P99)
	}
	_, err := fmt.Fprintf(w, "%s\nRedirects ran at %.0f%% of the rate of /healthz. All %d were counted as clicks.\n", text, 100*r.RedirectShare, r.Clicks)
	return err
}

// linkRun talks to one router, over HTTP but for the creations.
type linkRun struct {
	config LinkConfig
	sdk    *client.Client
	http   *httpTarget
	links  []client.Link
}

// RunLinks makes links in a new namespace, and follows them through the server's first address. It
// checks every Location and the total of the clicks, and never requests a link's target.
func RunLinks(ctx context.Context, server Server, config LinkConfig) (report LinkReport, err error) {
	server.Addrs, report.Namespace = server.Addrs[:1], "bench-links-"+rand.Text()[:8]
	run := &linkRun{config: config, http: newHTTPTarget(server, report.Namespace, config.Callers, nil), links: make([]client.Link, config.Links)}
	run.http.headers = []http.Header{{"User-Agent": {browserAgent}}}
	if run.sdk, err = server.connect(client.WithNamespace(report.Namespace)); err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, run.sdk.Close(), run.http.Close()) }()
	account, err := run.sdk.CreateAccount(ctx, "bench@example.org", rand.Text())
	if err != nil {
		return report, err
	}

	created, first, health, redirects := newSpan(), newSpan(), newSpan(), newSpan()
	err = created.measure(ctx, config.Creators, run.eachLink(), func(ctx context.Context, i int) (err error) {
		spec := client.LinkSpec{UserID: account.UserID, URL: fmt.Sprintf("https://example.org/%s/articles/%d?from=newsletter", report.Namespace, i)}
		run.links[i], err = run.sdk.CreateLink(ctx, spec)
		return err
	})
	if err == nil {
		err = first.measure(ctx, config.Callers, run.eachLink(), run.follow)
	}
	for round := 0; round < linkRounds && err == nil; round++ {
		// The clicks of a round are stored after it, and that work must not be charged to the health checks.
		if err = run.awaitClicks(ctx, first.count()+redirects.count()); err == nil {
			err = health.measure(ctx, config.Callers, run.anyLinkForARound(), run.checkHealth)
		}
		if err == nil {
			err = redirects.measure(ctx, config.Callers, run.anyLinkForARound(), run.follow)
		}
	}
	if err != nil {
		return report, err
	}
	report.Results = []Result{created.result("create"), first.result("first-redirect"), health.result("healthz"), redirects.result("redirect")}
	report.RedirectShare, report.Clicks = report.Results[3].PerSecond/report.Results[2].PerSecond, first.count()+redirects.count()
	return report, run.awaitClicks(ctx, report.Clicks)
}

// turns gives callers the next link to use, and whether there is more to do.
type turns func() (link int, more bool)

func (r *linkRun) eachLink() turns {
	var taken atomic.Int64
	return func() (int, bool) {
		next := int(taken.Add(1)) - 1
		return next, next < len(r.links)
	}
}

// anyLinkForARound gives at least one turn, however late it is asked.
func (r *linkRun) anyLinkForARound() turns {
	var began atomic.Bool
	end := time.Now().Add(r.config.Duration / linkRounds)
	return func() (int, bool) {
		return mathrand.IntN(len(r.links)), time.Now().Before(end) && began.Load() || !began.Swap(true)
	}
}

func (r *linkRun) follow(ctx context.Context, i int) error {
	return r.get(ctx, "/s/"+r.links[i].Code, http.StatusFound, r.links[i].URL)
}

func (r *linkRun) checkHealth(ctx context.Context, _ int) error {
	return r.get(ctx, "/healthz", http.StatusOK, "")
}

// get uses the bare transport, which follows no redirect.
func (r *linkRun) get(ctx context.Context, path string, status int, location string) error {
	response, err := r.http.roundTrip(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if got := response.Header.Get("Location"); response.StatusCode != status || got != location {
		return fmt.Errorf("GET %s: %s to %q, want %d to %q", path, response.Status, got, status, location)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (r *linkRun) awaitClicks(ctx context.Context, want int64) error {
	return pollWhile(errClicksMissing, func() error {
		var counted int64
		for link, err := range r.sdk.PopularLinks(ctx, 1) {
			if err != nil {
				return err
			}
			counted += link.Clicks
		}
		if counted != want {
			return fmt.Errorf("%w: %d, not %d", errClicksMissing, counted, want)
		}
		return nil
	})
}

// span adds up the stretches in which one operation was measured.
type span struct {
	latency histogram
	elapsed time.Duration
}

func newSpan() *span { return &span{latency: newHistogram()} }

func (s *span) count() int64 { return s.latency.TotalCount() }

func (s *span) measure(ctx context.Context, callers int, next turns, do func(context.Context, int) error) error {
	latencies := make([]histogram, callers)
	for i := range latencies {
		latencies[i] = newHistogram()
	}
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, latency := range latencies {
		group.Go(func() error {
			for link, more := next(); more; link, more = next() {
				began := time.Now()
				if err := do(ctx, link); err != nil {
					return err
				}
				latency.record(time.Since(began))
			}
			return nil
		})
	}
	err := group.Wait()
	s.elapsed += time.Since(start)
	for _, latency := range latencies {
		s.latency.Merge(latency.Histogram)
	}
	return err
}

func (s *span) result(operation string) Result {
	result := throughput(operation, s.count(), s.elapsed)
	result.Latency = s.latency.percentiles()
	return result
}
