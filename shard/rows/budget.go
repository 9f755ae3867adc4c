package rows

import (
	"slices"
	"sync"
	"sync/atomic"
)

// budget bounds the memory of all cached rows on a node. Changed rows cannot be
// evicted: checkpoints bound those, and clean rows get what is left.
type budget struct {
	limit        int64
	clean, dirty atomic.Int64
	// The rows of Packed tables have room of their own, and lend the other rows what they leave.
	packedLimit int64
	packed      atomic.Int64
	owed        *atomic.Int64 // to the rest of the process
	storeCount  atomic.Int64

	mu     sync.Mutex // held while evicting
	stores []*Store
}

func (b *budget) join(s *Store) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stores = append(b.stores, s)
	b.storeCount.Add(1)
}

func (b *budget) leave(s *Store) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stores = slices.DeleteFunc(b.stores, func(other *Store) bool { return other == s })
	b.storeCount.Add(-1)
}

// share is each store's part of the budget.
func (b *budget) share() int64 { return b.limit / max(1, b.storeCount.Load()) }

func (b *budget) exceeded() bool {
	return b.clean.Load() > max(b.limit+b.packedLimit-b.packed.Load()-b.dirty.Load()-b.owed.Load(), b.limit/8)
}

// evictSteps is how many steps take the sweep once around every table.
const evictSteps = 128

// trim evicts clean rows until they fit, unless another goroutine is at it.
func (b *budget) trim() {
	if !b.exceeded() || !b.mu.TryLock() {
		return
	}
	defer b.mu.Unlock()
	// Twice around: the first visit may only clear a row's used flag.
	for step := 0; step < 2*evictSteps && b.exceeded(); step++ {
		for _, store := range b.stores {
			for _, table := range store.tables {
				table.evictSome()
			}
		}
	}
}
