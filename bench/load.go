package bench

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
)

// prepare brings the namespace and the oracle to the same state.
func (r *runner) prepare(ctx context.Context, report *Report) error {
	namespace := r.config.Namespace()
	existing, err := r.control.Search(ctx, client.Query{Limit: 1, Strong: true})
	if err != nil {
		return err
	}
	empty := len(existing.Items) == 0
	if !empty && !r.config.Reuse {
		return fmt.Errorf("namespace %s is not empty: pass --reuse to run on it, or another --seed to start afresh", namespace)
	}

	r.note("generating %d items with %d tags", r.config.Items, r.config.Tags)
	r.workload = workload.Generate(r.config.Spec)
	if !empty {
		r.note("reading back namespace %s", namespace)
		if err := r.readBack(ctx); err != nil {
			return fmt.Errorf("reuse namespace %s (another --seed starts afresh): %w", namespace, err)
		}
		return nil
	}

	r.note("loading %d taggings into namespace %s", r.workload.Taggings(), namespace)
	result, err := r.withElections(ctx, func() (Result, error) { return r.load(ctx) })
	if err != nil {
		return fmt.Errorf("%s: %w", loadName, err)
	}
	report.Results = append(report.Results, result)
	return nil
}

func (r *runner) load(ctx context.Context) (Result, error) {
	r.oracle = workload.NewOracle(r.workload)
	start := time.Now()
	lines := stream(r.workload.WriteJSONLines)
	defer func() { _ = lines.Close() }()
	summary, err := r.control.Import(ctx, lines)
	if err != nil {
		return Result{}, err
	}
	if summary.Items != int64(r.config.Items) || summary.Taggings != int64(r.workload.Taggings()) {
		return Result{}, fmt.Errorf("the server took %d of %d items, and %d of %d taggings",
			summary.Items, r.config.Items, summary.Taggings, r.workload.Taggings())
	}
	if err := r.catchUp(ctx); err != nil {
		return Result{}, err
	}
	result := throughput(loadName, summary.Taggings, time.Since(start))
	result.Checked, err = r.verify(ctx, r.workload.Sample(taggingsVerified))
	return result, err
}

// readBack builds the oracle from the server's item records, because earlier
// runs may have added to the workload.
func (r *runner) readBack(ctx context.Context) (err error) {
	export := stream(func(w io.Writer) error { return r.control.Export(ctx, w) })
	defer func() { _ = export.Close() }()
	if r.oracle, err = workload.ReadOracle(r.workload, export); err != nil {
		return err
	}
	_, err = r.verify(ctx, r.workload.Sample(taggingsVerified))
	return err
}

// stream returns a reader of what produce writes. Closing it makes produce's writes fail.
func stream(produce func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(produce(writer)) }()
	return reader
}
