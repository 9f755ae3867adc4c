package flat

import (
	"slices"
)

// steppedItems is how far Through goes in even steps, which the processor reads ahead of, before it gallops.
const steppedItems = 512

// Through returns how many ordinals of a sorted list are at most last. It is quickest when those are few.
func Through(list []uint32, last uint32) int {
	start, size := 0, 16
	if len(list) == 0 || list[0] > last {
		return 0
	}
	for start+size < len(list) && list[start+size] <= last {
		if start += size; start >= steppedItems {
			size *= 2
		}
	}
	for size = min(size, len(list)-start); size > 1; size -= size / 2 { // with no branch on the outcome
		start += size / 2 * int(bitOf(list[start+size/2] <= last))
	}
	return start + 1
}

// Between returns the part of a sorted list from first to last.
func Between(list []uint32, first, last uint32) []uint32 {
	if first > 0 {
		list = list[Through(list, first-1):]
	}
	if len(list) > 0 && list[len(list)-1] <= last {
		return list
	}
	return list[:Through(list, last)]
}

// AppendWithin appends the ordinals of a sorted list that fall in some spans, whose numbers descend. A span has 2^bits ordinals.
func AppendWithin(dst, list, spans []uint32, bits uint32) []uint32 {
	for _, span := range slices.Backward(spans) {
		if span > 0 {
			list = list[Through(list, span<<bits-1):]
		}
		count := Through(list, (span+1)<<bits-1)
		dst, list = append(dst, list[:count]...), list[count:]
	}
	return dst
}

const (
	// skewed is how many times longer a list must be for searching it to beat reading it all.
	skewed = 64
	// filteredItems is how many items share a filter, which then lets one in 128 of the others through.
	filteredItems = 512
)

// Sift keeps those of a sorted list that are in another, or those that are not. It reuses
// the list. The block is scratch space: it is empty before and after.
func (b Block) Sift(list, other []uint32, present bool) []uint32 {
	kept := list[:0]
	for rest := list; len(rest) > 0; {
		piece := rest[:min(len(rest), filteredItems)]
		if rest = rest[len(piece):]; piece[0] > 0 {
			other = other[Through(other, piece[0]-1):]
		}
		within := other[:Through(other, piece[len(piece)-1])]
		if other = other[len(within):]; len(within) > skewed*len(piece) {
			kept = siftBySearch(kept, piece, within, present)
		} else {
			kept = b.siftByFilter(kept, piece, within, present)
		}
	}
	return kept
}

func siftBySearch(kept, list, other []uint32, present bool) []uint32 {
	for _, ordinal := range list {
		at := Through(other, ordinal)
		if found := at > 0 && other[at-1] == ordinal; found == present {
			kept = append(kept, ordinal)
		}
		other = other[at:]
	}
	return kept
}

// siftByFilter marks the list's low bits in the block, and compares only those of the other list that find
// theirs marked. Merging the two would mispredict a branch at every step. No item of other is past the list's last.
func (b Block) siftByFilter(kept, list, other []uint32, present bool) []uint32 {
	for _, ordinal := range list {
		b.words[uint16(ordinal)/64] |= 1 << (ordinal % 64)
	}
	next := 0
	for other = b.fromMarked(other); len(other) > 0; other = b.fromMarked(other[1:]) {
		passed := next
		for list[next] < other[0] {
			next++
		}
		if !present {
			kept = append(kept, list[passed:next]...)
		}
		if list[next] == other[0] {
			if next++; present {
				kept = append(kept, other[0])
			}
		}
	}
	if clear(b.words[:]); !present {
		kept = append(kept, list[next:]...)
	}
	return kept
}

// fromMarked returns a list from its first ordinal whose low bits are in the block.
func (b Block) fromMarked(list []uint32) []uint32 {
	i := 0
	for ; i+4 <= len(list); i += 4 {
		if four := (*[4]uint32)(list[i:]); b.Has(four[0]) || b.Has(four[1]) || b.Has(four[2]) || b.Has(four[3]) {
			break
		}
	}
	for i < len(list) && !b.Has(list[i]) {
		i++
	}
	return list[i:]
}
