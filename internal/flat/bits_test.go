package flat

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFrozenCopiesKeepTheirOrdinals(t *testing.T) {
	const ordinals = 5 << BlockBits
	random, want := rand.New(rand.NewPCG(1, 1)), map[uint32]bool{3 << BlockBits: true}
	mirror := NewMirror([]uint32{3 << BlockBits})
	var every []uint32
	for ordinal := uint32(0); ordinal < ordinals; ordinal += 64 {
		every = append(every, ordinal)
	}
	copies := map[*Bits][]uint32{}
	for range 40 {
		for range random.IntN(2) * random.IntN(300) {
			ordinal, present := every[random.IntN(len(every))], random.IntN(3) > 0
			if mirror.Set(ordinal, present); present {
				want[ordinal] = true
			} else {
				delete(want, ordinal)
			}
		}
		copies[mirror.Freeze()] = slices.Sorted(maps.Keys(want))
	}
	for frozen, want := range copies {
		if got := frozen.Sift(slices.Clone(every), true); !slices.Equal(got, want) || frozen.Shared(frozen) != uint64(len(want)) {
			t.Fatalf("a copy has %d ordinals and counts %d, want %d", len(got), frozen.Shared(frozen), len(want))
		}
	}
}
