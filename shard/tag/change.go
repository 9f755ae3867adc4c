package tag

import (
	"encoding/binary"
	"iter"

	"github.com/tagshard/tagshard/internal/codec"
)

// Change is what a stripe tells a home: an item gained or lost the term.
type Change struct {
	Term, Ordinal uint32
	Added         bool
}

// AppendChanges appends a mark's payload: changes to one term, in order of ordinal. One
// mark for all that a delivery did to the term keeps a hot term from costing a mark a write.
func AppendChanges(dst []byte, namespace uint32, changes []Change) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(changes[0].Term)), uint64(namespace))
	var last uint32
	for _, change := range changes {
		step := uint64(change.Ordinal-last) << 1
		if change.Added {
			step |= 1
		}
		dst, last = binary.AppendUvarint(dst, step), change.Ordinal
	}
	return dst
}

// changes is a payload, with its head decoded.
type changes struct {
	term, namespace uint32
	steps           []byte
}

func decodeChanges(payload []byte) changes {
	in := codec.NewReader(payload)
	return changes{term: uint32(in.Uvarint()), namespace: uint32(in.Uvarint()), steps: in.Rest()}
}

// all yields each ordinal, and whether it was added. No stripe makes a malformed
// payload, and every replica would stop at the same place in one.
func (c changes) all() iter.Seq2[uint32, bool] {
	return func(yield func(uint32, bool) bool) {
		var ordinal uint32
		for rest := c.steps; len(rest) > 0; {
			step, size := binary.Uvarint(rest)
			if ordinal += uint32(step >> 1); size <= 0 || !yield(ordinal, step&1 == 1) {
				return
			}
			rest = rest[size:]
		}
	}
}
