package dictionary

import (
	"context"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// Fence makes every slot refuse the writes that were resolved before a version of the dictionary.
func Fence(ctx context.Context, c *cluster.Cluster, version uint64) error {
	return c.EverySlot(ctx, func(group uint32, slots []byte) error {
		_, err := c.Call(ctx, wire.Propose(group, &wire.Command_Fence{Fence: &wire.Fence{Slots: slots, DictionaryVersion: version}}))
		return err
	})
}
