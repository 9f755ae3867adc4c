package router

import (
	"context"
	"errors"

	"github.com/tagshard/tagshard/internal/api"
)

// Autocomplete is not served.
func (r *Router) Autocomplete(context.Context, Caller, *api.Autocomplete) (*api.TagCounts, error) {
	return nil, errors.ErrUnsupported
}
