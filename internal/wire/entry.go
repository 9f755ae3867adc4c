package wire

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Counter decodes the value of an entry that transactions add to. An absent one is zero.
func Counter(value []byte) uint64 {
	count, _ := binary.Uvarint(value)
	return count
}

// FirstEntries sorts entries by key, and returns the first few.
func FirstEntries(entries []*Entry, limit int) []*Entry {
	slices.SortStableFunc(entries, func(a, b *Entry) int { return bytes.Compare(a.Key, b.Key) })
	return entries[:min(limit, len(entries))]
}
