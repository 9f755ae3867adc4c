package rows

import "sync"

// Derived caches values that are worked out from a store's rows, and never stored.
// Replicas differ in which they hold, so none may affect a row. Their owner keeps
// them up to date, and must be able to lose any at any time: a restore drops them
// all. Its methods need the space's lock, at least shared.
type Derived[K comparable, V any] struct {
	store *Store
	parts int64 // it may take one in so many of the store's share of memory

	building sync.Mutex // so that readers who miss together build once
	mu       sync.Mutex
	entries  map[K]derivedEntry[V]
	bytes    int64
}

type derivedEntry[V any] struct {
	value *V
	bytes int64
}

// NewDerived adds a cache to a store that is not yet in use. It may take
// one in so many parts of the store's memory, or else holds a single value.
func NewDerived[K comparable, V any](store *Store, parts int64) *Derived[K, V] {
	d := &Derived[K, V]{store: store, parts: parts, entries: map[K]derivedEntry[V]{}}
	store.addTable(d)
	store.derived = append(store.derived, d)
	return d
}

// Peek returns a value if it is held, or nil.
func (d *Derived[K, V]) Peek(key K) *V {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.entries[key].value
}

// Get returns a value, which it builds and keeps if it is not held.
func (d *Derived[K, V]) Get(key K, build func() (value *V, bytes int)) *V {
	if value := d.Peek(key); value != nil {
		return value
	}
	d.building.Lock()
	defer d.building.Unlock()
	if value := d.Peek(key); value != nil {
		return value
	}
	value, bytes := build()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.keep(key, value, bytes)
	return value
}

// Resize notes how much memory a value now takes, if it is still held.
func (d *Derived[K, V]) Resize(key K, bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if value := d.entries[key].value; value != nil {
		d.keep(key, value, bytes)
	}
}

// Drop forgets a value.
func (d *Derived[K, V]) Drop(key K) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.charge(-d.entries[key].bytes)
	delete(d.entries, key)
}

// keep makes room by dropping other values at random. Dropping the least recently
// used would leave nothing for a scan that is just larger than the cache.
func (d *Derived[K, V]) keep(key K, value *V, bytes int) {
	kept := derivedEntry[V]{value, 3*entryBytes + int64(bytes)}
	d.charge(kept.bytes - d.entries[key].bytes)
	d.entries[key] = kept
	limit := d.store.db.budget.share() / d.parts
	for other, e := range d.entries {
		if d.bytes <= limit {
			break
		}
		if other != key {
			delete(d.entries, other)
			d.charge(-e.bytes)
		}
	}
}

// charge counts the values with the changed rows: clean rows make room for both.
func (d *Derived[K, V]) charge(bytes int64) {
	d.bytes += bytes
	d.store.db.budget.dirty.Add(bytes)
}

func (d *Derived[K, V]) reload() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.entries)
	d.charge(-d.bytes)
}

func (d *Derived[K, V]) evictSome()               {}
func (d *Derived[K, V]) takeChanged() changedRows { return encodedRows{} }
