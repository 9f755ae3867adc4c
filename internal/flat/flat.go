// Package flat has the inner loops of searches, over sorted lists and plain bits.
//
// Below a density of one in 16, roaring intersects two arrays one comparison at a time,
// which is a hundred times slower than its bitmaps, and that is where most hot tags are.
// So bitmaps stay the stored form, and the dense ones are mirrored as Bits.
package flat

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// Bits is a set of ordinals, a bit each. One writer may change it while others read,
// who then see each ordinal as of some moment. The zero Bits stands for no mirror.
type Bits struct {
	first uint32 // the number of the first word
	words []atomic.Uint64
}

// NewBits returns an empty set with room from first through last.
func NewBits(first, last uint32) Bits {
	return Bits{first / 64, make([]atomic.Uint64, last/64-first/64+1)}
}

// Exists reports whether b is not the zero Bits.
func (b Bits) Exists() bool { return b.words != nil }

// Bytes returns the memory that the set takes.
func (b Bits) Bytes() int { return 8 * len(b.words) }

// Set adds or removes an ordinal, and reports whether the set has room for it.
func (b Bits) Set(ordinal uint32, present bool) bool {
	i := ordinal/64 - b.first
	switch {
	case int(i) >= len(b.words):
		return !present
	case present:
		b.words[i].Or(1 << (ordinal % 64))
	default:
		b.words[i].And(^(uint64(1) << (ordinal % 64)))
	}
	return true
}

// Fill adds a sorted list to a set that is empty, and that has room for it.
func (b Bits) Fill(list []uint32) Bits {
	for len(list) > 0 {
		at, word := list[0]/64, uint64(0)
		for ; len(list) > 0 && list[0]/64 == at; list = list[1:] {
			word |= 1 << (list[0] % 64)
		}
		if i := at - b.first; int(i) < len(b.words) {
			b.words[i].Store(word)
		}
	}
	return b
}

// Sift keeps those of the list that are in the set, or those that are not. It reuses the list.
func (b Bits) Sift(list []uint32, present bool) []uint32 {
	kept, flip := 0, bitOf(!present)
	for _, ordinal := range list { // with no branch on the outcome, so that cache misses overlap
		var word uint64
		if i := ordinal/64 - b.first; int(i) < len(b.words) {
			word = b.words[i].Load()
		}
		list[kept] = ordinal
		kept += int(word>>(ordinal%64)&1 ^ flip)
	}
	return list[:kept]
}

func bitOf(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// A window is so many ordinals that its bits fit the processor's first cache.
const (
	WindowOrdinals = 1 << 17
	windowWords    = WindowOrdinals / 64
)

// Window is scratch space: some words of a set, from an ordinal that is a multiple of 64.
type Window struct {
	First uint32
	Words []uint64
}

// part returns the set's words that fall in the window, and where in the window they start.
func (b Bits) part(w Window) (words []atomic.Uint64, at int) {
	first, end := max(int(b.first), int(w.First/64)), min(int(b.first)+len(b.words), int(w.First/64)+len(w.Words))
	if first >= end {
		return nil, 0
	}
	return b.words[first-int(b.first) : end-int(b.first)], first - int(w.First/64)
}

// Paint sets in the window the ordinals of the set, or clears them.
func (b Bits) Paint(w Window, present bool) {
	words, at := b.part(w)
	into := w.Words[at:][:len(words)]
	if present {
		for i := range words {
			into[i] |= words[i].Load()
		}
		return
	}
	for i := range words {
		into[i] &^= words[i].Load()
	}
}

// CountBoth returns how many ordinals two sets share.
func CountBoth(a, b Bits) uint64 {
	first, end := max(a.first, b.first), min(int(a.first)+len(a.words), int(b.first)+len(b.words))
	if int(first) >= end {
		return 0
	}
	x, y, count := a.words[first-a.first:end-int(a.first)], b.words[first-b.first:end-int(b.first)], 0
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		count += bits.OnesCount64(x[0].Load()&y[0].Load()) + bits.OnesCount64(x[1].Load()&y[1].Load()) +
			bits.OnesCount64(x[2].Load()&y[2].Load()) + bits.OnesCount64(x[3].Load()&y[3].Load())
	}
	for i := range x {
		count += bits.OnesCount64(x[i].Load() & y[i].Load())
	}
	return uint64(count)
}

// within returns the part of a sorted list that falls in the window.
func (w Window) within(list []uint32) []uint32 {
	start, _ := slices.BinarySearch(list, w.First)
	list = list[start:]
	end, _ := slices.BinarySearchFunc(list, uint32(64*len(w.Words)), func(ordinal, size uint32) int { return int(ordinal-w.First) - int(size) })
	return list[:end]
}

// Paint sets in the window the ordinals of a sorted list, or clears them.
func (w Window) Paint(list []uint32, present bool) {
	if list = w.within(list); present {
		for _, ordinal := range list {
			w.Words[(ordinal-w.First)/64] |= 1 << (ordinal % 64)
		}
		return
	}
	for _, ordinal := range list {
		w.Words[(ordinal-w.First)/64] &^= 1 << (ordinal % 64)
	}
}

// Drain returns how many ordinals the window has, and empties it.
func (w Window) Drain() uint64 {
	x, count := w.Words, 0
	for ; len(x) >= 4; x = x[4:] {
		count += bits.OnesCount64(x[0]) + bits.OnesCount64(x[1]) + bits.OnesCount64(x[2]) + bits.OnesCount64(x[3])
	}
	for _, word := range x {
		count += bits.OnesCount64(word)
	}
	clear(w.Words)
	return uint64(count)
}

// Scratch is the space for a window. It is empty between uses.
type Scratch [windowWords]uint64

// Window returns a window from first, rounded down, that reaches no further than last needs.
func (s *Scratch) Window(first, last uint32) Window {
	return Window{first &^ 63, s[:min(windowWords, last/64-first/64+1)]}
}

// skewed is how many times longer a list must be for searching it to beat reading it all.
const skewed = 32

// Sift keeps those of a sorted list that are in another, or those that are not. It reuses the list.
func (s *Scratch) Sift(list, other []uint32, present bool) []uint32 {
	kept := 0
	if len(other) > skewed*len(list) {
		for _, ordinal := range list {
			at, found := slices.BinarySearch(other, ordinal)
			list[kept], other = ordinal, other[at:]
			kept += int(bitOf(found == present))
		}
		return list[:kept]
	}
	// A window at a time: mark the list, strike out the other, and read the marks back.
	flip := bitOf(present)
	for next := 0; next < len(list); {
		first, start := list[next], next
		for ; next < len(list) && list[next]-first < WindowOrdinals; next++ {
			s[(list[next]-first)/64%windowWords] |= 1 << ((list[next] - first) % 64)
		}
		for len(other) > 0 && other[0] < first {
			other = other[1:]
		}
		struck := 0
		for ; struck < len(other) && other[struck]-first < WindowOrdinals; struck++ {
			s[(other[struck]-first)/64%windowWords] &^= 1 << ((other[struck] - first) % 64)
		}
		other = other[struck:]
		for _, ordinal := range list[start:next] {
			word, bit := &s[(ordinal-first)/64%windowWords], (ordinal-first)%64
			list[kept] = ordinal
			kept += int(*word>>bit&1 ^ flip)
			*word &^= 1 << bit
		}
	}
	return list[:kept]
}
