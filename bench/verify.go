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
func (s *Session) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	// The top tag is in every stripe, so none can be left out.
	if _, err := s.control.Count(ctx, client.Query{All: []string{s.workload.TagName(0)}, Strong: true}); err != nil {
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

// LookUp makes each kind of read for the item and tag of each attach, and returns how many answers agreed with the oracle.
func LookUp(ctx context.Context, perform Perform, oracle *workload.Oracle, attaches []workload.Operation, kinds ...workload.Kind) (checked int, err error) {
	for _, op := range attaches {
		for _, op.Kind = range kinds {
			var answer workload.Answer
			if err := perform(ctx, op, &answer); err != nil {
				return checked, err
			}
			if err := workload.Check(op, answer, oracle, oracle); err != nil {
				return checked, err
			}
			checked++
		}
	}
	return checked, nil
}

// verify wants strong searches to be exact at once. Default ones are given time,
// which also settles the index for what runs next.
func (s *Session) verify(ctx context.Context, oracle *workload.Oracle, attaches []workload.Operation) (int, error) {
	c := &caller{target: sdkTarget{Client: s.control}, workload: s.workload, strong: true}
	strong, err := LookUp(ctx, c.do, oracle, attaches, workload.ItemTags, workload.Page1, workload.TagCount)
	if err != nil {
		return strong, err
	}
	c.strong = false
	var plain int
	err = pollWhile(workload.ErrWrongAnswer, func() (err error) {
		plain, err = LookUp(ctx, c.do, oracle, attaches, workload.TagCount)
		return err
	})
	return strong + plain, err
}
