package node

import (
	"context"

	"github.com/tagshard/tagshard/internal/wire"
)

func (r *replica) tally(_ context.Context, request *wire.Request) (*wire.Reply, error) {
	return nil, wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", request.Op)
}
