package node

import (
	"context"

	"github.com/tagshard/tagshard/internal/wire"
)

func (n *Node) inspect(_ context.Context, _ *replica, inspect *wire.Inspect) (*wire.Reply, error) {
	return nil, wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", inspect)
}
