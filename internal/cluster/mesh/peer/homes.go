package peer

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/wire"
)

// Past these sizes, asking the stripes is cheaper than sending a home's items.
const (
	maxHomeBytes  = 16 << 10
	maxHomesBytes = 1 << 20
	ordinalBytes  = 4
)

// encodeHomes only reads the homes, whose items are shared.
func encodeHomes(homes []wire.Home) ([]*Home, error) {
	encoded, room := make([]*Home, len(homes)), maxHomesBytes
	for i, home := range homes {
		sent := &Home{Count: home.Count, Newest: home.Newest}
		encoded[i] = sent
		size := ordinalBytes * len(home.Few)
		if home.Many != nil {
			size = int(home.Many.GetSerializedSizeInBytes())
		}
		if sent.Omitted = home.Omitted || size > min(maxHomeBytes, room); sent.Omitted {
			continue
		}
		room -= size
		if home.Many == nil {
			sent.Few = home.Few
			continue
		}
		var err error
		if sent.Many, err = home.Many.ToBytes(); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func decodeHomes(encoded []*Home, asked int) ([]wire.Home, error) {
	if len(encoded) != asked {
		return nil, fmt.Errorf("%d homes for %d terms", len(encoded), asked)
	}
	homes := make([]wire.Home, len(encoded))
	for i, sent := range encoded {
		homes[i] = wire.Home{Count: sent.Count, Newest: sent.Newest, Omitted: sent.Omitted, Few: sent.Few}
		if len(sent.Many) > 0 {
			// This copies: roaring would alias the bytes as words, aligned or not.
			homes[i].Many = roaring.New()
			if err := homes[i].Many.UnmarshalBinary(sent.Many); err != nil {
				return nil, err
			}
		}
	}
	return homes, nil
}
