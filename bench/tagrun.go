package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/event"
)

const maxManyTags = 10_000_000

// TagConfig describes a run of the operations that manage and discover tags.
type TagConfig struct {
	workload.Spec
	// BigItems is how many of the items each big tag is on.
	BigItems int `json:"big_items"`
	// ManyTags is the size of the dictionary for autocomplete-many.
	ManyTags int `json:"many_tags"`
	// Operations selects from TagOperationNames. They run in that list's order.
	Operations []string `json:"-"`
	// A row ends after Samples calls or after Duration, whichever comes first.
	Samples  int           `json:"-"`
	Duration time.Duration `json:"-"`
}

// Validate refuses a configuration that cannot run.
func (c TagConfig) Validate() error {
	if err := CheckNames("operation", c.Operations, TagOperationNames()); err != nil {
		return err
	}
	if err := c.Spec.Validate(); err != nil {
		return err
	}
	switch {
	case c.BigItems < 1 || c.BigItems > c.Items:
		return fmt.Errorf("%d items under a big tag: choose from 1 to the workload's %d", c.BigItems, c.Items)
	case c.ManyTags < 1 || c.ManyTags > maxManyTags:
		return fmt.Errorf("%d tags to complete: choose from 1 to %d", c.ManyTags, maxManyTags)
	case c.Samples < 1 || c.Duration <= 0:
		return errors.New("the samples and the duration must be positive")
	}
	return nil
}

// tagOperation measures one or more rows of the report.
type tagOperation struct {
	name string
	run  func(*tagRunner, context.Context) error
}

const manyName = "autocomplete-many"

// tagOperations lists reads before changes, so that reads meet the data as it was loaded.
func tagOperations() []tagOperation {
	return []tagOperation{
		{"popular", (*tagRunner).popular},
		{"autocomplete", (*tagRunner).autocomplete},
		{"suggest", (*tagRunner).suggest},
		{"related", (*tagRunner).related},
		{"scoped", (*tagRunner).scoped},
		{"exclude", (*tagRunner).exclude},
		{manyName, (*tagRunner).autocompleteMany},
		{"manage", (*tagRunner).manage},
		{"manage-big", (*tagRunner).manageBig},
	}
}

// TagOperationNames lists what RunTags can measure.
func TagOperationNames() (names []string) {
	for _, op := range tagOperations() {
		names = append(names, op.name)
	}
	return names
}

// tagRunner is one run of RunTags.
type tagRunner struct {
	config   TagConfig
	progress io.Writer
	client   *client.Client
	report   TagReport
	corpus   *workload.Corpus
	// small holds the small tags that no change has used up, and named counts the new names given out.
	small []int32
	named int
}

// RunTags loads a workload.Corpus into a namespace of its own, and times one caller's
// requests through the SDK. After an error, the report holds the results from before it.
func RunTags(ctx context.Context, server Server, config TagConfig, progress io.Writer) (TagReport, error) {
	if err := config.Validate(); err != nil {
		return TagReport{}, err
	}
	c, err := server.connect(client.WithNamespace(config.Namespace() + "-tags"))
	if err != nil {
		return TagReport{}, err
	}
	r := &tagRunner{config: config, progress: progress, client: c, report: TagReport{TagConfig: config}}
	err = r.run(ctx)
	return r.report, errors.Join(err, c.Close())
}

func (r *tagRunner) run(ctx context.Context) error {
	for _, op := range tagOperations() {
		if !slices.Contains(r.config.Operations, op.name) {
			continue
		}
		if r.corpus == nil && op.name != manyName {
			if err := r.loadCorpus(ctx); err != nil {
				return err
			}
		}
		_, _ = fmt.Fprintln(r.progress, "running", op.name)
		if err := op.run(r, ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *tagRunner) loadCorpus(ctx context.Context) error {
	r.corpus = workload.NewCorpus(workload.Generate(r.config.Spec), r.config.BigItems)
	r.small = r.corpus.SmallTags()
	write := func(w io.Writer) error { return r.corpus.WriteJSONLines(w, time.Now()) }
	return r.load(ctx, r.client, loadName, r.corpus.Taggings(), write)
}

func (r *tagRunner) load(ctx context.Context, c *client.Client, name string, taggings int, write func(io.Writer) error) error {
	_, _ = fmt.Fprintf(r.progress, "loading %d taggings\n", taggings)
	start := time.Now()
	lines := stream(write)
	defer func() { _ = lines.Close() }()
	if err := fill(ctx, c, lines); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.report.Loads = append(r.report.Loads, throughput(name, int64(taggings), time.Since(start)))
	// A load ends in checkpoints and compactions, which are part of its cost and not of the first rows'.
	return event.Sleep(ctx, time.Since(start)/4)
}

// trial is one request, ready to send. Only call is timed. check may be nil.
type trial struct{ call, check func() error }

// tagRow is what one line of the report measures.
type tagRow struct {
	name string
	draw func(context.Context, *rand.Rand) (trial, error)
}

func (r *tagRunner) measureAll(ctx context.Context, rows ...tagRow) error {
	for _, row := range rows {
		if err := r.measure(ctx, row, r.upTo(r.config.Samples)); err != nil {
			return err
		}
	}
	return nil
}

// upTo ends a row after so many samples, or when its time is up. That time starts
// after the first call, which may be slow.
func (r *tagRunner) upTo(samples int) func(int) bool {
	var start time.Time
	return func(taken int) bool {
		if taken == 0 {
			start = time.Now()
		}
		return taken < samples && time.Since(start) < r.config.Duration
	}
}

// measure times a first call, and then samples for as long as more says so.
// Checks can read every item, so they thin out: calls 0, 1, 4, 16 and so on get one.
func (r *tagRunner) measure(ctx context.Context, row tagRow, more func(taken int) bool) error {
	random := rand.New(rand.NewPCG(r.config.Seed, xxhash.Sum64String(row.name)))
	result, latency := TagResult{Operation: row.name}, newHistogram()
	for i, nextCheck := 0, 0; i == 0 || more(i-1); i++ {
		t, err := row.draw(ctx, random)
		if err != nil {
			return fmt.Errorf("prepare %s: %w", row.name, err)
		}
		start := time.Now()
		err = t.call()
		if took := time.Since(start); i == 0 {
			result.First = took.Seconds() * 1000
		} else {
			latency.record(took)
		}
		if err == nil && t.check != nil && i >= nextCheck {
			err, nextCheck = t.check(), max(1, 4*i)
			result.Checked++
		}
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
	}
	if latency.TotalCount() > 0 {
		result.Latency = latency.percentiles()
	}
	r.report.Results = append(r.report.Results, result)
	return nil
}
