package rows

import (
	"maps"
	"slices"
	"unsafe"
)

// ledger lists the changes to one slot's rows in an Amended table. It only grows.
// Adding to it touches no row's memory: the first reader to come indexes what was added.
type ledger[K comparable] struct {
	changes []ledgerChange[K]
	data    []byte

	// Changes are counted from 1 here. last has each key's newest, and previous the one before each.
	last     map[K]int32
	previous []int32
}

type ledgerChange[K comparable] struct {
	key   K
	whole bool // it is a row, and not amendments
	end   int  // in data
}

func (l *ledger[K]) add(key K, value []byte, whole bool) {
	l.data = append(Doubled(l.data, len(value)), value...)
	l.changes = append(Doubled(l.changes, 1), ledgerChange[K]{key, whole, len(l.data)})
}

// bytes allows for the index.
func (l *ledger[K]) bytes() int64 {
	return int64(cap(l.data)) + int64(cap(l.changes))*(8+int64(unsafe.Sizeof(ledgerChange[K]{})))
}

// snapshot returns a copy that needs no lock.
func (l *ledger[K]) snapshot() ledger[K] { return ledger[K]{changes: l.changes, data: l.data} }

func (l *ledger[K]) index() {
	if l.last == nil && len(l.changes) > 0 {
		l.last = map[K]int32{}
	}
	for i := len(l.previous); i < len(l.changes); i++ {
		l.previous = append(l.previous, l.last[l.changes[i].key])
		l.last[l.changes[i].key] = int32(i + 1)
	}
}

func (l *ledger[K]) appendKeys(keys []K) []K {
	l.index()
	return slices.AppendSeq(keys, maps.Keys(l.last))
}

// value is appendValue for a key that may have no change.
func (l *ledger[K]) value(key K, merge Merge) (value []byte, found bool) {
	if l.index(); l.last[key] == 0 {
		return nil, false
	}
	return l.appendValue(nil, key, merge), true
}

// appendValue appends a key's changes as one value: amendments, or a row if it was replaced.
func (l *ledger[K]) appendValue(dst []byte, key K, merge Merge) []byte {
	chain, at := make([]int32, 0, 32), l.last[key]
	for ; at > 0 && !l.changes[at-1].whole; at = l.previous[at-1] {
		chain = append(chain, at)
	}
	if len(chain) == 0 {
		return append(dst, l.dataOf(at)...)
	}
	start := len(dst)
	dst = append(dst, amendedPrefix...)
	for _, change := range slices.Backward(chain) {
		dst = append(dst, l.dataOf(change)...)
	}
	if at > 0 {
		return append(dst[:start], merge.combine(l.dataOf(at), dst[start:])...)
	}
	return dst
}

func (l *ledger[K]) dataOf(change int32) []byte {
	start := 0
	if change > 1 {
		start = l.changes[change-2].end
	}
	return l.data[start:l.changes[change-1].end]
}
