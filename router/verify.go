package router

import (
	"context"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/backup"
	"github.com/tagshard/tagshard/router/verify"
	"github.com/tagshard/tagshard/router/watermark"
)

// Verify compares the index with the item records, and replicas with each other,
// while the cluster serves. It has no deadline but ctx's.
func (r *Router) Verify(ctx context.Context) (*api.VerifyResult, error) {
	return r.verify(ctx, verify.Run)
}

// Repair is Verify that also rebuilds the derived rows, and the outvoted replicas, that differ.
func (r *Router) Repair(ctx context.Context) (*api.VerifyResult, error) {
	return r.verify(ctx, verify.Repair)
}

func (r *Router) verify(ctx context.Context, run func(context.Context, *cluster.Cluster, *watermark.Tracker) (*api.VerifyResult, error)) (*api.VerifyResult, error) {
	result, err := run(ctx, r.cluster, r.watermarks)
	if err == nil { // half of a restore has no differences either
		err = backup.CheckWhole(ctx, r.cluster)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err() // whichever node was being asked is not to blame
		}
		return nil, problem.New(problem.Unavailable, "the verify did not finish: %v", err)
	}
	return result, nil
}
