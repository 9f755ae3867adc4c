package router

import (
	"context"
	"errors"

	"github.com/tagshard/tagshard/internal/api"
)

// Suggest is not served.
func (r *Router) Suggest(context.Context, Caller, *api.Suggest) (*api.Suggestions, error) {
	return nil, errors.ErrUnsupported
}
