package catalog

import (
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

func (c *Catalog) changeKeys(_ rows.Batch, change *wire.ChangeKeys) (*wire.Reply, error) {
	return nil, wire.Refuse(wire.Refusal_REJECTED, "the catalog has no command %T", change)
}

// Keys returns the API keys.
func (c *Catalog) Keys() *wire.Keys { return &wire.Keys{} }
