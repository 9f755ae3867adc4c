package verify

import (
	"context"
	"fmt"

	"github.com/tagshard/tagshard/internal/wire"
)

// checkSplit compares the count of a split home with its stripes'. The two may differ by no
// more than the changes that the home takes from before the stripes are read until a round after.
func (r *run) checkSplit(ctx context.Context, term uint32) error {
	describe := func() (*wire.Heat, error) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		return r.cluster.DescribeHome(ctx, term)
	}
	before, err := describe()
	if err != nil {
		return err
	}
	var listed uint64
	if err := r.cluster.ReadPostings(ctx, before, func(_ []byte, count uint64) error { listed += count; return nil }); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	after, err := describe()
	if err != nil || before.Shape != wire.Heat_SPLIT || after.Shape != wire.Heat_SPLIT || after.Changes < before.Changes {
		return err
	}
	if max(listed, before.Count)-min(listed, before.Count) > after.Changes-before.Changes {
		r.damage.noteHome(term)
		r.report(func() string {
			return fmt.Sprintf("%s: the split home of %s counts %d items, and its stripes list %d.", r.nameNamespace(ctx, before.Namespace), r.nameTerm(ctx, term), before.Count, listed)
		})
	}
	return nil
}
