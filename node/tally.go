package node

import (
	"context"

	"github.com/tagshard/tagshard/internal/wire"
)

// tally counts tags on any replica that is fresh enough.
func (r *replica) tally(ctx context.Context, request *wire.Request) (*wire.Reply, error) {
	if err := r.catchUp(ctx, request.MinIndex); err != nil {
		return nil, err
	}
	return r.shard.Tally(ctx, request.GetTally())
}
