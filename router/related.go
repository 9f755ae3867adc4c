package router

import (
	"context"
	"errors"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/wire"
)

func (s *scan) related(_ context.Context, limit int) ([]*api.TagCount, error) {
	return nil, errors.ErrUnsupported
}

func (x *index) countWithin(_ context.Context, filter *wire.Expr, tags []*wire.Term) ([]uint64, error) {
	return nil, errors.ErrUnsupported
}
