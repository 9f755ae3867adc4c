package tag

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
)

// Change is what a stripe tells a home: an item gained or lost the term.
type Change struct {
	Term, Ordinal uint32
	Added         bool
}

// Encode returns the change as a mark's payload.
func (c Change) Encode() []byte {
	ordinal := uint64(c.Ordinal) << 1
	if c.Added {
		ordinal |= 1
	}
	payload := make([]byte, 0, 2*binary.MaxVarintLen32)
	return binary.AppendUvarint(binary.AppendUvarint(payload, uint64(c.Term)), ordinal)
}

func decodeChange(payload []byte) (Change, error) {
	in := codec.NewReader(payload)
	term, ordinal := in.Uvarint(), in.Uvarint()
	return Change{Term: uint32(term), Ordinal: uint32(ordinal >> 1), Added: ordinal&1 == 1}, in.Err()
}
