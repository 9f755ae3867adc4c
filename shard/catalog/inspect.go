package catalog

import (
	"context"
	"fmt"

	"github.com/tagshard/tagshard/internal/wire"
)

var rowNames = map[byte]string{
	layoutRow: "the layout", termCounterRow: "the term counter", ordinalCounterRow: "the ordinal counters",
	termRow: "the dictionary", termNumberRow: "the dictionary's index", apiKeyRow: "the API keys",
}

// FrozenChecksums returns a checksum for each kind of row in a frozen view, and
// releases it. The first byte of a key stands in for its slot.
func (c *Catalog) FrozenChecksums(ctx context.Context, wanted *wire.Inspect_Checksums) (*wire.Inspection, error) {
	return c.Checksums(ctx, wanted, 1, func(prefix []byte) string {
		if name := rowNames[prefix[0]]; name != "" {
			return name
		}
		return fmt.Sprintf("the rows of kind %d", prefix[0])
	})
}
