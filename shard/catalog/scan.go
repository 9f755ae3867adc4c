package catalog

import (
	"iter"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// scanGap is about as many rows as can be stepped over in the time of a seek.
const scanGap = 32

// AllTags yields a namespace's tags in the order of their numbers. Like TagsBetween,
// it holds no lock, and so may or may not show a change that is made meanwhile.
func (c *Catalog) AllTags(namespace uint32) iter.Seq[*wire.Term] {
	return func(yield func(*wire.Term) bool) {
		var numbers []uint32
		for _, number := range c.Scan(c.numberKey(namespace, wire.Term_TAG, ""), c.numberKey(namespace, wire.Term_TAG, "\xff")) {
			numbers = append(numbers, decodeNumber(number))
		}
		slices.Sort(numbers)
		for len(numbers) > 0 {
			run := 1
			for run < len(numbers) && numbers[run]-numbers[run-1] <= scanGap {
				run++
			}
			for tag := range c.TagsBetween(namespace, numbers[0], numbers[run-1]) {
				if !yield(tag) {
					return
				}
			}
			numbers = numbers[run:]
		}
	}
}

// TagsBetween yields those of a namespace's tags whose numbers are from first to last.
func (c *Catalog) TagsBetween(namespace, first, last uint32) iter.Seq[*wire.Term] {
	return func(yield func(*wire.Term) bool) {
		if first > last {
			return
		}
		for _, row := range c.Scan(c.key(termRow, first), append(c.key(termRow, last), 0)) {
			tag := &wire.Term{}
			rows.Must(tag.UnmarshalVTUnsafe(slices.Clone(row)))
			if tag.Kind == wire.Term_TAG && tag.Namespace == namespace && !yield(tag) {
				return
			}
		}
	}
}
