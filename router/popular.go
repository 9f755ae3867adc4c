package router

import (
	"context"
	"errors"

	"github.com/tagshard/tagshard/internal/api"
)

// Popular is not served.
func (r *Router) Popular(context.Context, Caller, *api.Popular) (*api.TagCounts, error) {
	return nil, errors.ErrUnsupported
}
