package main

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// inBatches covers the numbers below total with calls to send, so many at a time, and stops at the first error.
func inBatches(ctx context.Context, total, size int32, workers int, send func(first, end int32) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for first := int32(0); first < total && groupCtx.Err() == nil; first += size {
		group.Go(func() error { return send(first, min(first+size, total)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
