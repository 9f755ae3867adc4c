package node

import (
	"context"

	"github.com/tagshard/tagshard/internal/wire"
)

type completer struct{}

func (n *Node) complete(_ context.Context, _ *replica, request *wire.Request) (*wire.Reply, error) {
	return nil, wire.Refuse(wire.Refusal_REJECTED, "it has no request %T", request.Op)
}
