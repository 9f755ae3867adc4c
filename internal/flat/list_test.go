package flat

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestListsMatchPlainLoops(t *testing.T) {
	scratch := NewBlock()
	// Steps of a whole block make ordinals that a filter cannot tell apart.
	draw := func(t *rapid.T, name string) (list []uint32) {
		steps, seed := rapid.SampledFrom([]int{0, 3, 40, 3 * filteredItems}).Draw(t, name), rapid.Uint32().Draw(t, name+" seed")
		for next := seed % 3; len(list) < steps; next += []uint32{1, 2, 3, 1 << BlockBits}[seed>>30] {
			list, seed = append(list, next), seed*1664525+1013904223
		}
		return list
	}
	rapid.Check(t, func(t *rapid.T) {
		list, other, present := draw(t, "list"), draw(t, "other"), rapid.Bool().Draw(t, "present")
		want := slices.DeleteFunc(slices.Clone(list), func(ordinal uint32) bool {
			at, found := slices.BinarySearch(other, ordinal)
			if got := Through(other, ordinal); got != at+int(bitOf(found)) {
				t.Fatalf("%d ordinals are through %d, whose place is %d", got, ordinal, at)
			}
			return found != present
		})
		if got := scratch.Sift(list, other, present); !slices.Equal(got, want) || scratch.Drain() != 0 {
			t.Fatalf("kept %v, want %v", got, want)
		}
	})
}
