package stripe

import (
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
)

// column holds what counting needs of some cards, in arrays that it reads in
// sequence, many times faster than it could decode the cards. It is never stored.
type column struct {
	// By an item's position: where its taggings start, how many it has, and its scope.
	starts []uint32
	sizes  []uint16
	scopes []uint32 // nil while all are zero

	// By tagging. An item that gains tags moves to the end, and leaves a gap.
	tags    []uint32
	seconds []uint32 // nil while all are zero
	gaps    int
}

// secondOf returns a tagging's Unix time. One that is unknown or out of range is in no window.
func secondOf(tagging record.Tagging) uint32 {
	return uint32(min(max(tagging.AtUnixMs/1000, 0), math.MaxUint32))
}

// within reports whether a second is in a window. Nil is all of time.
func within(window *wire.Tally_Window, second uint32) bool {
	return window == nil || second-window.Start < window.End-window.Start
}

func lengthen[T any](values []T, length int) []T {
	return append(values, make([]T, max(0, length-len(values)))...)
}

// setOptional sets a value in an array that has the given length unless it is all zero.
func setOptional(values []uint32, length, i int, value uint32) []uint32 {
	if values != nil || value != 0 {
		values = lengthen(values, length)
		values[i] = value
	}
	return values
}

// set puts an item at a position, in place of the one that was there.
func (c *column) set(position uint32, item *record.Record) {
	c.starts, c.sizes = lengthen(c.starts, int(position)+1), lengthen(c.sizes, int(position)+1)
	c.scopes = setOptional(c.scopes, len(c.starts), int(position), item.Scope)
	if size := int(c.sizes[position]); len(item.Tags) > size {
		c.starts[position], c.gaps = uint32(len(c.tags)), c.gaps+size
		c.tags = lengthen(c.tags, len(c.tags)+len(item.Tags))
	} else {
		c.gaps += size - len(item.Tags)
	}
	c.sizes[position] = uint16(len(item.Tags))
	for i, tagging := range item.Tags {
		at := int(c.starts[position]) + i
		c.tags[at] = tagging.Term
		c.seconds = setOptional(c.seconds, len(c.tags), at, secondOf(tagging))
	}
	if c.gaps > (len(c.tags)+len(c.starts))/16 {
		c.closeGaps()
	}
}

// closeGaps also puts the items that moved back in sequence.
func (c *column) closeGaps() {
	pack := func(values []uint32) []uint32 {
		packed := make([]uint32, 0, (len(values)-c.gaps)*5/4)
		for position, start := range c.starts {
			packed = append(packed, values[start:][:c.sizes[position]]...)
		}
		return packed
	}
	if c.tags = pack(c.tags); c.seconds != nil {
		c.seconds = pack(c.seconds)
	}
	var next uint32
	for position, size := range c.sizes {
		c.starts[position], next = next, next+uint32(size)
	}
	c.gaps = 0
}

func (c *column) bytes() int {
	return 2*cap(c.sizes) + 4*(cap(c.starts)+cap(c.scopes)+cap(c.tags)+cap(c.seconds))
}

// inScopes keeps, in place, the positions whose scope is among those counted.
func (c *column) inScopes(positions []uint32, scopes *tally.Counts) []uint32 {
	if c.scopes == nil {
		return nil
	}
	kept := 0
	for _, position := range positions { // without a branch, which could not be predicted
		positions[kept] = position
		kept += int(min(scopes.Get(c.scopes[position]), 1))
	}
	return positions[:kept]
}

// count adds the taggings that the items at positions have in a window.
// It returns the buffer for the next call to use.
func (c *column) count(counts *tally.Counts, positions []uint32, window *wire.Tally_Window, buffer []uint32) []uint32 {
	if window != nil && c.seconds == nil {
		return buffer
	}
	// Neighbours are taken as one run, so a dense match is one long loop.
	buffer = buffer[:0]
	var start, end uint32
	for _, position := range positions {
		if next := c.starts[position]; next != end {
			buffer, start, end = c.appendRun(buffer, start, end, window), next, next
		}
		end += uint32(c.sizes[position])
	}
	buffer = c.appendRun(buffer, start, end, window)
	counts.AddEach(buffer)
	return buffer
}

func (c *column) appendRun(tags []uint32, start, end uint32, window *wire.Tally_Window) []uint32 {
	kept := len(tags)
	if tags = append(tags, c.tags[start:end]...); window == nil {
		return tags
	}
	run := tags[kept:]
	for i, second := range c.seconds[start:end] {
		if tags[kept] = run[i]; within(window, second) {
			kept++
		}
	}
	return tags[:kept]
}

// countRewritten is count for items that hold numbers which now stand for other tags,
// or for none. Of an item's taggings that stand for one tag, the first is counted.
func (c *column) countRewritten(counts *tally.Counts, positions []uint32, window *wire.Tally_Window, rewrites map[uint32]uint32) {
	var seen []uint32
	for _, position := range positions {
		start := int(c.starts[position])
		seen = append(seen[:0], 0)
		for i, tag := range c.tags[start:][:c.sizes[position]] {
			if to, rewritten := rewrites[tag]; rewritten {
				tag = to
			}
			if slices.Contains(seen, tag) {
				continue
			}
			if seen = append(seen, tag); window == nil || c.seconds != nil && within(window, c.seconds[start+i]) {
				counts.Add(tag, 1)
			}
		}
	}
}
