// Package place says where rows live: keys hash to slots, and consistent hashing
// proposes a group for each slot. The hashes are part of the stored format.
package place

import (
	"iter"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// Slots is the number of slots.
const Slots = 256

// Slot is the unit of ownership: one group holds all of a slot's rows.
type Slot uint8

// Catalog is the id of the catalog's group. Shard groups count from 1.
const Catalog uint32 = 0

// Item returns the slot of an item's record.
func Item(namespace uint32, id string) Slot {
	return Slot(xxhash.Sum64String(id)) + hashPair(namespace, 0)
}

// Stripe returns the slot of a stripe's cards and postings.
func Stripe(namespace, stripe uint32) Slot { return hashPair(namespace, stripe) }

// Home returns the slot of a term's home.
func Home(term uint32) Slot { return hashPair(0, term) }

// Key returns the slot that remembers an idempotency key, given its digest.
func Key(digest []byte) Slot { return Slot(xxhash.Sum64(digest)) }

// hashPair multiplies by 2^64 over the golden ratio and keeps the top byte, which
// spreads consecutive numbers over the slots as evenly as can be.
func hashPair(a, b uint32) Slot {
	return Slot((uint64(a)<<32 | uint64(b)) * 0x9e3779b97f4a7c15 >> 56)
}

// Set is a set of slots.
type Set [Slots / 64]uint64

// Only returns the set of one slot.
func Only(slot Slot) (set Set) {
	set.Add(slot)
	return set
}

// Remove takes slot out of the set.
func (s *Set) Remove(slot Slot) { s[slot/64] &^= 1 << (slot % 64) }

// Add puts slot in the set.
func (s *Set) Add(slot Slot) { s[slot/64] |= 1 << (slot % 64) }

// Has reports whether slot is in the set.
func (s *Set) Has(slot Slot) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

// All yields the slots in ascending order.
func (s Set) All() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Bytes lists the slots, one byte each, as messages carry them.
func (s Set) Bytes() []byte {
	list := make([]byte, 0, Slots)
	for slot := range s.All() {
		list = append(list, byte(slot))
	}
	return list
}

// SetOf reverses Bytes.
func SetOf(list []byte) Set {
	var set Set
	for _, slot := range list {
		set.Add(Slot(slot))
	}
	return set
}
