package faults

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/client"
)

// mergedItems have one or both of the tags of a merge.
const mergedItems = 24

// merge folds one new tag into another. They have items of their own, since a sweep rewrites
// items, which neither the history nor the ledger allows for.
func (o *operator) merge(ctx context.Context, turn int) error {
	prefix := fmt.Sprintf("%s-merge%d", o.load.name, turn)
	names := []string{prefix + "-from", prefix + "-into"}
	for i := range mergedItems {
		tags := [...][]string{names[:1], names[1:], names}[i%3]
		err := persist(ctx, func() error {
			_, err := o.load.router.Attach(ctx, fmt.Sprintf("%s-%d", prefix, i), tags, client.IdempotencyKey(fmt.Sprint(prefix, "-", i)))
			return err
		})
		if err != nil {
			return err
		}
	}
	// Every process now has the old meaning cached, unless it is out of reach.
	if err := o.countEverywhere(ctx, names, mergedItems*2/3); err != nil {
		return fmt.Errorf("before the merge: %w", err)
	}
	sweep, err := o.mergeNamed(ctx, names[0], names[1])
	if err != nil {
		return err
	}
	if err := o.countEverywhere(ctx, names, mergedItems); err != nil {
		return fmt.Errorf("after the merge: %w", err)
	}
	if err := o.awaitJob(ctx, sweep); err != nil {
		return err
	}
	if err := o.countEverywhere(ctx, names, mergedItems); err != nil {
		return fmt.Errorf("after the sweep: %w", err)
	}
	// They may all have refused.
	return persist(ctx, func() error { return bench.CheckCount(ctx, o.load.router, names[0], mergedItems) })
}

func (o *operator) mergeNamed(ctx context.Context, from, into string) (sweep string, err error) {
	fromID, err := o.tagID(ctx, from)
	if err != nil {
		return "", err
	}
	intoID, err := o.tagID(ctx, into)
	if err != nil {
		return "", err
	}
	err = persist(ctx, func() error {
		merged, err := o.load.router.MergeTag(ctx, fromID, intoID, client.IdempotencyKey(from))
		sweep = merged.JobID
		return err
	})
	return sweep, err
}

// countEverywhere asks each process once for each tag. One that a fault has hit may refuse, but not miscount.
func (o *operator) countEverywhere(ctx context.Context, names []string, want int64) error {
	ctx, cancel := context.WithTimeout(ctx, nodeDeadline)
	defer cancel()
	var asking errgroup.Group
	for _, p := range o.processes {
		for _, name := range names {
			asking.Go(func() error {
				if err := bench.CheckCount(ctx, p.Client(), name, want); err != nil && !o.load.excuses(p.Name, err) {
					return fmt.Errorf("through %s: %w", p.Name, err)
				}
				return nil
			})
		}
	}
	return asking.Wait()
}
