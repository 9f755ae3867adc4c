package rows

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"
)

// cache holds decoded rows of one kind. Reading needs the space's lock, shared. A row
// may be used only while that lock is held, unless its owner knows it to be immutable.
type cache[K comparable, V any] struct {
	store  *Store
	format Format[K, V]
	// fetch returns the present encoding of a row that is not held, or nil.
	fetch   func(K) []byte
	reached uint64 // keeps the reads of Warm from being optimized away

	mu      sync.RWMutex // readers load and evict rows too
	entries index[K, V]
}

type entry[K comparable, V any] struct {
	key   K
	row   V
	bytes int64
	used  atomic.Bool // again, since it was loaded or the eviction sweep last passed
	// changedIn is the number of the checkpoint that will write the row, or zero if it may be evicted.
	changedIn uint32
	// owed says that the running checkpoint has yet to encode the row.
	owed bool
	// unread counts the amendments since the row was last used.
	unread uint8
}

// entryBytes is the memory that an index spends on each row, with what allocation rounds up.
const entryBytes = 48

var cacheSeed = maphash.MakeSeed()

func (c *cache[K, V]) init(store *Store, format Format[K, V], fetch func(K) []byte) {
	c.store, c.format, c.fetch = store, format, fetch
	if c.entries.hash = format.Hash; format.Hash == nil {
		c.entries.hash = func(key K) uint64 { return maphash.Comparable(cacheSeed, key) }
	}
	c.entries.clear()
}

// Get returns a row, and keeps it in memory. The key must not alias a larger buffer.
func (c *cache[K, V]) Get(key K) *V {
	if e := c.held(key); e != nil {
		return &e.touch().row
	}
	row, err := c.load(key)
	Must(err)
	return row
}

func (c *cache[K, V]) load(key K) (*V, error) {
	row, err := c.read(key)
	if err != nil {
		return nil, err
	}
	defer c.store.db.budget.trim()
	c.mu.Lock()
	defer c.mu.Unlock()
	return &c.keep(key, row).row, nil
}

// GetAll is Get for many keys at once, whose cache misses then overlap. It copies the rows to dst.
func (c *cache[K, V]) GetAll(keys []K, dst []V) {
	found := make([]*entry[K, V], 0, 32)
	for _, key := range keys {
		found = append(found, c.entries.find(key))
	}
	for i, e := range found {
		if e == nil {
			dst[i] = *c.Get(keys[i])
		} else {
			dst[i] = e.touch().row
		}
	}
}

// Warm hints that rows are about to be changed one by one. Reaching them is mostly cache
// misses, which the processor overlaps only in a tight loop. So it takes each step for many
// rows at once. The last is to call reach, which should read what a change will. It needs the lock exclusively.
func (c *cache[K, V]) Warm(keys []K, reach func(row *V) uint64) {
	var found [32]*entry[K, V]
	for start := 0; start < len(keys); start += len(found) {
		chunk := found[:min(len(found), len(keys)-start)]
		for i := range chunk {
			chunk[i] = c.entries.find(keys[start+i])
		}
		for _, e := range chunk {
			if e != nil {
				c.reached += reach(&e.row)
			}
		}
	}
}

// Peek returns a row without keeping it in memory.
func (c *cache[K, V]) Peek(key K) V {
	if e := c.held(key); e != nil {
		return e.touch().row
	}
	row, err := c.read(key)
	Must(err)
	return row
}

// Glance is Get for a reader that visits every row. It does not count as a use, so the rows
// that it brings in are the first to leave. A row that cannot be decoded is absent.
func (c *cache[K, V]) Glance(key K) (absent V) {
	if e := c.held(key); e != nil {
		return e.row
	}
	if row, err := c.load(key); err == nil {
		return *row
	}
	return absent
}

func (c *cache[K, V]) held(key K) *entry[K, V] {
	if e := c.entries.find(key); e != nil {
		return e
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries.find(key)
}

// touch marks an entry as used. It spares the write if it can, since readers on all cores share the entry.
func (e *entry[K, V]) touch() *entry[K, V] {
	if !e.used.Load() {
		e.used.Store(true)
	}
	return e
}

// read returns an absent row with the error of one that cannot be decoded.
func (c *cache[K, V]) read(key K) (absent V, err error) {
	data := c.fetch(key)
	if len(data) == 0 {
		return absent, nil
	}
	row, err := c.format.Decode(data)
	if err != nil {
		return absent, err
	}
	return row, nil
}

func (c *cache[K, V]) readStored(key K) []byte {
	return c.store.Get(c.format.AppendKey(c.store.Key(), key))
}

// parse decodes a row that comes from another store.
func (c *cache[K, V]) parse(key, value []byte) (parsed K, row V, err error) {
	if parsed = c.format.ParseKey(key); !bytes.Equal(c.format.AppendKey(nil, parsed), key) {
		err = fmt.Errorf("it is not among %s", NameKey(key))
	} else if len(value) > 0 {
		row, err = c.format.Decode(value)
	}
	return parsed, row, err
}

func (c *cache[K, V]) size(e *entry[K, V]) int64 {
	return entryBytes + int64(unsafe.Sizeof(*e)) + int64(c.format.Bytes(&e.row))
}

// keep holds a row that was read, or returns the entry that another reader made first. It needs mu.
func (c *cache[K, V]) keep(key K, row V) *entry[K, V] {
	e := c.entries.find(key)
	if e == nil {
		e = &entry[K, V]{key: key, row: row}
		e.bytes = c.size(e)
		c.entries.add(e)
		c.store.db.budget.clean.Add(e.bytes)
	}
	return e
}

// evict needs mu.
func (c *cache[K, V]) evict(e *entry[K, V]) {
	c.entries.remove(e)
	c.store.db.budget.clean.Add(-e.bytes)
}

// evictSome visits the next few rows, and evicts the clean ones that went unused since their last visit.
func (c *cache[K, V]) evictSome() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.entries.sweep(evictSteps) {
		if e.changedIn == 0 && !e.used.Swap(false) {
			c.evict(e)
		}
	}
}

// forget drops every row. It needs mu.
func (c *cache[K, V]) forget() {
	for e := range c.entries.all() {
		if e.changedIn == 0 {
			c.store.db.budget.clean.Add(-e.bytes)
		} else {
			c.store.addDirty(-e.bytes)
		}
	}
	c.entries.clear()
}
