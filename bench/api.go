package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

const viaCLI = "cli"

// APIConfig describes a run of every public operation, each way that it can be reached.
type APIConfig struct {
	workload.Spec
	// Operations selects from APIOperationNames. They run in that list's order.
	Operations []string `json:"-"`
	// A way ends after Samples calls or after Duration, whichever comes first.
	Samples  int           `json:"-"`
	Duration time.Duration `json:"-"`
}

// Validate refuses a configuration that cannot run.
func (c APIConfig) Validate() error {
	if err := CheckNames("operation", c.Operations, APIOperationNames()); err != nil {
		return err
	}
	return c.tagConfig().Validate()
}

func (c APIConfig) tagConfig() TagConfig {
	return TagConfig{Spec: c.Spec, BigItems: 1, ManyTags: 1, Samples: c.Samples, Duration: c.Duration}
}

// APIReport is the outcome of RunAPI.
type APIReport struct {
	APIConfig
	Results []APIResult `json:"results"`
}

// APIResult is one operation's latency by way: sdk, http or cli. A way that lacks the operation is absent.
type APIResult struct {
	Operation string               `json:"operation"`
	Ways      map[string]TagResult `json:"ways"`
}

// apiOperation is a public operation. prepare is not timed.
type apiOperation struct {
	name    string
	prepare func(context.Context, *rand.Rand) (request, error)
	// slow operations get one call for each way.
	slow bool
}

// request is one call, spelled for each way. An empty spelling means that the way lacks it.
type request struct {
	sdk func() error
	// http is a method and a path. body is sent as JSON, unless input is there to send as it is.
	http string
	body fields
	// user is who acts over HTTP, if anyone.
	user string
	cli  []string
	// input is also the command's standard input.
	input []byte
	// tidy, if not nil, runs untimed after the call.
	tidy func() error
}

type fields = map[string]any

// apiRunner is one run of RunAPI.
type apiRunner struct {
	*tagRunner
	server Server
	http   *httpTarget
}

// APIOperationNames lists what RunAPI can measure.
func APIOperationNames() (names []string) {
	for _, op := range new(apiRunner).operations() {
		names = append(names, op.name)
	}
	return names
}

// operations lists reads before changes, so that reads meet the data as it was loaded.
func (r *apiRunner) operations() []apiOperation {
	return slices.Concat(r.itemReads(), r.searches(), r.tagReads(), r.itemWrites(), r.tagWrites(), r.actionRoutes(), r.links(), r.administration())
}

// RunAPI loads a workload.Corpus into a temporary server, and times one caller's requests. It wants
// success, and leaves the answers to Run and RunTags. After an error, the report holds the results from before it.
func RunAPI(ctx context.Context, server Server, config APIConfig, progress io.Writer) (report APIReport, err error) {
	report.APIConfig = config
	if err := config.Validate(); err != nil {
		return report, err
	}
	if server.Cluster == nil {
		return report, errors.New("this benchmark makes keys and deletes namespaces, so it needs a temporary server")
	}
	c, err := server.connect(client.WithNamespace(config.Namespace()))
	if err != nil {
		return report, err
	}
	r := &apiRunner{
		tagRunner: &tagRunner{config: config.tagConfig(), progress: progress, client: c},
		server:    server, http: newHTTPTarget(server, config.Namespace(), 1, config.Users()),
	}
	r.http.transport.ResponseHeaderTimeout = 0 // a verify may take minutes
	defer func() { err = errors.Join(err, c.Close(), r.http.Close()) }()
	if err := r.loadCorpus(ctx); err != nil {
		return report, err
	}
	for _, op := range r.operations() {
		if !slices.Contains(config.Operations, op.name) {
			continue
		}
		_, _ = fmt.Fprintln(progress, "running", op.name)
		result, err := r.measureWays(ctx, op)
		if err != nil {
			return report, err
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func apiWays() []string { return []string{ViaSDK, ViaHTTP, viaCLI} }

// longOperation is the time past which the way makes no difference, and only one is tried.
const longOperation = 30 * time.Second

var errNoSuchWay = errors.New("the operation cannot be reached this way")

func (r *apiRunner) measureWays(ctx context.Context, op apiOperation) (APIResult, error) {
	result, samples := APIResult{Operation: op.name, Ways: map[string]TagResult{}}, r.config.Samples
	if op.slow {
		samples = 0
	}
	for _, way := range apiWays() {
		began, tidy := time.Now(), func() error { return nil }
		row := tagRow{op.name + " via " + way, func(ctx context.Context, random *rand.Rand) (trial, error) {
			if err := tidy(); err != nil {
				return trial{}, err
			}
			request, err := op.prepare(ctx, random)
			if err != nil {
				return trial{}, err
			}
			if request.tidy != nil {
				tidy = request.tidy
			}
			return r.spell(ctx, request, way)
		}}
		switch err := r.measure(ctx, row, r.upTo(samples)); {
		case err == nil:
			result.Ways[way] = r.report.Results[len(r.report.Results)-1]
		case !errors.Is(err, errNoSuchWay):
			return result, err
		}
		if err := errors.Join(tidy(), r.awaitJobs(ctx, anyJob)); err != nil {
			return result, fmt.Errorf("after %s: %w", row.name, err)
		}
		if time.Since(began) > longOperation {
			break
		}
	}
	return result, nil
}

func (r *apiRunner) spell(ctx context.Context, request request, way string) (_ trial, err error) {
	switch {
	case way == ViaSDK && request.sdk != nil:
		return trial{call: request.sdk}, nil
	case way == ViaHTTP && request.http != "":
		method, path, _ := strings.Cut(request.http, " ")
		r.http.headers[0].Set("Tagshard-User", request.user) // safe, with one caller
		body := request.input
		if request.body != nil {
			body, err = json.Marshal(request.body)
		}
		return trial{call: func() error { return r.http.send(ctx, method, path, bytes.NewReader(body), nil) }}, err
	case way == viaCLI && request.cli != nil:
		return trial{call: func() error {
			return r.server.runCommand(ctx, r.config.Namespace(), bytes.NewReader(request.input), request.cli...)
		}}, nil
	}
	return trial{}, errNoSuchWay
}

// WriteTable writes the report for a person to read.
func (r APIReport) WriteTable(w io.Writer) error {
	header := []string{"operation"}
	for _, way := range apiWays() {
		header = append(header, way+" p50", "p99")
	}
	rows := [][]string{header}
	for _, result := range r.Results {
		row := []string{result.Operation}
		for _, way := range apiWays() {
			switch measured, reached := result.Ways[way]; {
			case !reached:
				row = append(row, "-", "-")
			case measured.Latency == nil:
				row = append(row, fmt.Sprintf("%.2f", measured.First), "once")
			default:
				row = append(row, fmt.Sprintf("%.2f", measured.Latency.P50), fmt.Sprintf("%.2f", measured.Latency.P99))
			}
		}
		rows = append(rows, row)
	}
	heading := fmt.Sprintf("%d items, %d tags, seed %d; one caller; times in ms", r.Items, r.Tags, r.Seed)
	return WriteTable(w, heading, rows, []string{"cli includes starting a process and connecting."})
}
