package router

import (
	"cmp"
	"context"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const defaultPeriod = "24h"

// period is a stretch of time up to now. It moves in steps, since replicas count it afresh at each.
type period struct{ length, step time.Duration }

var periods = map[string]period{
	"1h":  {time.Hour, 5 * time.Minute},
	"24h": {24 * time.Hour, time.Hour},
	"7d":  {7 * 24 * time.Hour, time.Hour},
	"30d": {30 * 24 * time.Hour, time.Hour},
	"all": {},
}

// window starts the period's length before the present step does. It ends with the
// next step, so that it has the taggings of a node whose clock is a little ahead.
func (p period) window(now time.Time) *wire.Tally_Window {
	if p.length == 0 {
		return nil
	}
	step := now.Truncate(p.step)
	return &wire.Tally_Window{Start: uint32(step.Add(-p.length).Unix()), End: uint32(step.Add(2 * p.step).Unix())}
}

// Popular returns the tags with the most taggings that were made in a period and
// still stand. Of tags with equal counts, the oldest comes first.
func (r *Router) Popular(ctx context.Context, caller Caller, popular *api.Popular) (*api.TagCounts, error) {
	name := cmp.Or(popular.Period, defaultPeriod)
	tags, err := r.popular(ctx, caller, popular, name)
	if err != nil {
		return nil, explain(err)
	}
	return &api.TagCounts{Tags: tags, Period: name}, nil
}

func (r *Router) popular(ctx context.Context, caller Caller, popular *api.Popular, name string) ([]*api.TagCount, error) {
	period, known := periods[name]
	if !known {
		return nil, problem.New(problem.InvalidRequest, "the period is %s; it must be 1h, 24h, 7d, 30d or all", excerpt.Quote(name))
	}
	if err := checkPageSize(popular.Limit); err != nil {
		return nil, err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	x, err := r.openIndex(ctx, caller, namespace, popular.Freshness)
	if err != nil {
		return nil, err
	}
	filter, err := x.scopeFilter(ctx, popular.Scopes)
	if err != nil {
		return nil, err
	}
	return x.topTags(ctx, filter, period.window(time.Now()), int(cmp.Or(popular.Limit, limits.DefaultPageSize)))
}
