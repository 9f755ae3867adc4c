package bench

import (
	"context"
	"fmt"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

// taggingsVerified is how many taggings are looked up after a span of writes.
const taggingsVerified = 32

// catchUp returns once a search can include every acknowledged write.
func (r *runner) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	// The top tag is in every stripe, so none can be left out.
	if _, err := r.control.Count(ctx, client.Query{All: []string{r.workload.TagName(0)}, Strong: true}); err != nil {
		return fmt.Errorf("wait for the index: %w", err)
	}
	return nil
}

// checkSamples checks answers given while the namespace went from before to after.
func checkSamples(samples []sample, before, after *workload.Oracle) error {
	for _, s := range samples {
		if err := workload.Check(s.op, *s.answer, before, after); err != nil {
			return err
		}
	}
	return nil
}

// verify reads the item and searches for the tag of each attach, while no writes
// run, and returns how many answers it checked. Strong searches must be exact at
// once. Default ones are given time, which also settles the index for what runs next.
func (r *runner) verify(ctx context.Context, attaches []workload.Operation) (checked int, err error) {
	check := func(op workload.Operation, strong bool) error {
		var answer workload.Answer
		c := caller{target: sdkTarget{r.control}, workload: r.workload, strong: strong}
		if err := c.do(ctx, op, &answer); err != nil {
			return err
		}
		return workload.Check(op, answer, r.oracle, r.oracle)
	}
	for _, op := range attaches {
		for _, op.Kind = range []workload.Kind{workload.ItemTags, workload.Page1, workload.TagCount} {
			if err := check(op, true); err != nil {
				return checked, err
			}
			checked++
		}
		op.Kind = workload.TagCount
		if err := pollWhile(workload.ErrWrongAnswer, func() error { return check(op, false) }); err != nil {
			return checked, err
		}
		checked++
	}
	return checked, nil
}
