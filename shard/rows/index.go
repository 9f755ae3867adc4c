package rows

import (
	"iter"
	"sync/atomic"
)

// index finds the entries of a cache, by open addressing. Every hit of a search looks a row up,
// and under a map's lock the cores spent a tenth of that time passing the lock back and forth.
//
// Changes need the cache's lock. Without it, find may miss an entry that is being moved.
type index[K comparable, V any] struct {
	hash  func(K) uint64
	cells atomic.Pointer[[]atomic.Pointer[entry[K, V]]] // at least half are empty
	count int
	hand  int // the cell that the eviction sweep visits next
}

const minIndexCells = 16

// home spreads consecutive hashes evenly, so that the rows of a stripe seldom collide. It multiplies by the
// fraction of the root of two. Package place uses the golden ratio, by which a group's keys would crowd into its slots' share of the cells.
func (x *index[K, V]) home(key K, cells int) int {
	return int((x.hash(key) * 0x6a09e667f3bcc909 >> 32) * uint64(cells) >> 32)
}

func (x *index[K, V]) find(key K) *entry[K, V] {
	cells := *x.cells.Load()
	for i := x.home(key, len(cells)); ; i = (i + 1) & (len(cells) - 1) {
		if e := cells[i].Load(); e == nil || e.key == key {
			return e
		}
	}
}

// add takes an entry whose key is not there.
func (x *index[K, V]) add(e *entry[K, V]) {
	if x.count++; 2*x.count > len(*x.cells.Load()) {
		grown := make([]atomic.Pointer[entry[K, V]], 2*len(*x.cells.Load()))
		for other := range x.all() {
			x.place(grown, other)
		}
		x.cells.Store(&grown)
	}
	x.place(*x.cells.Load(), e)
}

func (x *index[K, V]) place(cells []atomic.Pointer[entry[K, V]], e *entry[K, V]) {
	i := x.home(e.key, len(cells))
	for cells[i].Load() != nil {
		i = (i + 1) & (len(cells) - 1)
	}
	cells[i].Store(e)
}

// remove takes out an entry that is there, and closes the gap in the run of cells after it.
func (x *index[K, V]) remove(e *entry[K, V]) {
	cells := *x.cells.Load()
	gap, mask := x.home(e.key, len(cells)), len(cells)-1
	for cells[gap].Load() != e {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; cells[i].Load() != nil; i = (i + 1) & mask {
		if next := cells[i].Load(); (i-x.home(next.key, len(cells)))&mask >= (i-gap)&mask {
			cells[gap].Store(next)
			gap = i
		}
	}
	cells[gap].Store(nil)
	x.count--
}

func (x *index[K, V]) clear() {
	x.cells.Store(new(make([]atomic.Pointer[entry[K, V]], minIndexCells)))
	x.count, x.hand = 0, 0
}

func (x *index[K, V]) all() iter.Seq[*entry[K, V]] { return x.sweep(1) }

// sweep yields the entries in the next of so many equal parts of the cells. The loop may remove its entry.
func (x *index[K, V]) sweep(parts int) iter.Seq[*entry[K, V]] {
	return func(yield func(*entry[K, V]) bool) {
		cells := *x.cells.Load()
		for range (len(cells) + parts - 1) / parts {
			x.hand = (x.hand + 1) & (len(cells) - 1)
			if e := cells[x.hand].Load(); e != nil && !yield(e) {
				return
			}
		}
	}
}
