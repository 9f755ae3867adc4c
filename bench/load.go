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
func (r *runner) prepare(ctx context.Context) error {
	namespace := r.config.Namespace()
	existing, err := r.session.control.Search(ctx, client.Query{Limit: 1, Strong: true})
	if err != nil {
		return err
	}
	empty := len(existing.Items) == 0
	if !empty && !r.config.Reuse {
		return fmt.Errorf("namespace %s is not empty: pass --reuse to run on it, or another --seed to start afresh", namespace)
	}

	if !empty {
		r.note("reading back namespace %s", namespace)
		if err := r.readBack(ctx); err != nil {
			return fmt.Errorf("reuse namespace %s (another --seed starts afresh): %w", namespace, err)
		}
		return nil
	}

	r.note("loading %d taggings into namespace %s", r.workload.Taggings(), namespace)
	if err := r.record(ctx, func() (Result, error) { return r.load(ctx) }); err != nil {
		return fmt.Errorf("%s: %w", loadName, err)
	}
	return nil
}

func (r *runner) load(ctx context.Context) (Result, error) {
	r.meter = NewMeter(workload.NewOracle(r.workload))
	start := time.Now()
	lines := stream(r.workload.WriteJSONLines)
	defer func() { _ = lines.Close() }()
	summary, err := r.session.control.Import(ctx, lines)
	if err != nil {
		return Result{}, err
	}
	if summary.Items != int64(r.config.Items) || summary.Taggings != int64(r.workload.Taggings()) {
		return Result{}, fmt.Errorf("the server took %d of %d items, and %d of %d taggings",
			summary.Items, r.config.Items, summary.Taggings, r.workload.Taggings())
	}
	if err := r.session.catchUp(ctx); err != nil {
		return Result{}, err
	}
	result := throughput(loadName, summary.Taggings, time.Since(start))
	result.Checked, err = r.meter.Verify(ctx, r.session.System())
	return result, err
}

// readBack builds the oracle from the server's item records, because earlier
// runs may have added to the workload.
func (r *runner) readBack(ctx context.Context) error {
	export := stream(func(w io.Writer) error { return r.session.control.Export(ctx, w) })
	defer func() { _ = export.Close() }()
	oracle, err := workload.ReadOracle(r.workload, export)
	if err != nil {
		return err
	}
	r.meter = NewMeter(oracle)
	_, err = r.meter.Verify(ctx, r.session.System())
	return err
}

// stream returns a reader of what produce writes. Closing it makes produce's writes fail.
func stream(produce func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(produce(writer)) }()
	return reader
}
