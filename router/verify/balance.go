package verify

import (
	"hash/maphash"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
)

// bucketBits gives a balance 4 MiB. Each write during a verify puts one bucket in doubt.
const bucketBits = 19

// balance compares two sides by their sums, so that only what is in doubt needs a lookup.
// Looking up everything would read a row from the disk for each item, once they outgrow memory.
//
// One side adds a fingerprint of each of its entries to a bucket, and the other subtracts.
// An entry that they do not hold alike leaves its bucket above zero, but for a chance of 2^-44.
type balance struct {
	seed maphash.Seed
	sums []uint64
}

// entry names what both sides should hold: an item, by its namespace, or a posting, by its term.
type entry struct{ owner, ordinal uint32 }

// side is the sign that a side's fingerprints take.
type side uint64

const source, copied side = 1, 1<<64 - 1

func newBalance() balance { return balance{maphash.MakeSeed(), make([]uint64, 1<<bucketBits)} }

// weigh adds an entry with some content. One that is stored in the wrong slot differs in that.
func (b balance) weigh(s side, e entry, content uint64, stored, proper place.Slot) {
	hash := maphash.Comparable(b.seed, e)
	b.sums[hash>>(64-bucketBits)] += uint64(s) * (hash | 1) * (content<<9 | uint64(stored-proper)<<1 | 1)
}

func (b balance) doubts(e entry) bool {
	return b.sums[maphash.Comparable(b.seed, e)>>(64-bucketBits)] != 0
}

func (b balance) even() bool {
	return !slices.ContainsFunc(b.sums, func(sum uint64) bool { return sum != 0 })
}
