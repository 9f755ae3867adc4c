package rows

import (
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/place"
)

// Table is a typed, write-back cache of one kind of row. Reading needs the
// space's lock, shared; Update needs it exclusively. A row may be used only
// while that lock is held, unless its owner knows it to be immutable.
type Table[K comparable, V any] struct {
	store   *Store
	format  Format[K, V]
	key     []byte // a buffer for Update
	reached uint64 // keeps the reads of Warm from being optimized away

	mu       sync.RWMutex // readers load and evict rows too
	entries  map[K]*entry[K, V]
	changed  changeList[K, V]      // since the last checkpoint began
	writing  changeList[K, V]      // what the running checkpoint took
	overlays []*tableOverlay[K, V] // of the views that have yet to gather their rows
}

type entry[K comparable, V any] struct {
	key   K
	row   V
	bytes int64
	used  atomic.Bool // since the eviction sweep last passed
	// changedIn is the number of the checkpoint that will write the row, or zero if it is clean.
	changedIn uint32
	// owed says that the running checkpoint has yet to encode the row.
	owed bool
}

// entryBytes is the memory that the table spends on each row, keys included.
const entryBytes = 144

// NewTable adds a table to a store that is not yet in use.
func NewTable[K comparable, V any](store *Store, format Format[K, V]) *Table[K, V] {
	t := &Table[K, V]{store: store, format: format, entries: map[K]*entry[K, V]{}}
	store.addTable(t)
	store.byKind[format.AppendKey(nil, *new(K))[1]] = t
	return t
}

// Get returns a row, and keeps it in memory. The key must not alias a larger buffer.
func (t *Table[K, V]) Get(key K) *V {
	if e := t.cached(key); e != nil {
		return &e.row
	}
	defer t.store.db.budget.trim()
	row, err := t.read(key)
	Must(err)
	loaded := t.newEntry(key, row)
	t.mu.Lock()
	defer t.mu.Unlock()
	return &t.keep(loaded).row
}

// GetAll is Get for many keys at once, whose cache misses then overlap. It copies the rows to dst.
func (t *Table[K, V]) GetAll(keys []K, dst []V) {
	found := make([]*entry[K, V], 0, 32)
	t.mu.RLock()
	for _, key := range keys {
		found = append(found, t.entries[key])
	}
	t.mu.RUnlock()
	for i, e := range found {
		if e == nil {
			dst[i] = *t.Get(keys[i])
		} else {
			dst[i] = e.touch().row
		}
	}
}

// Warm hints that rows are about to be updated one by one. Reaching them is mostly cache
// misses, which the processor overlaps only in a tight loop. So it takes each step for many
// rows at once. The last is to call reach, which should read what an update will. It needs the lock exclusively.
func (t *Table[K, V]) Warm(keys []K, reach func(row *V) uint64) {
	var found [32]*entry[K, V]
	t.mu.RLock()
	defer t.mu.RUnlock()
	for start := 0; start < len(keys); start += len(found) {
		chunk := found[:min(len(found), len(keys)-start)]
		for i := range chunk {
			chunk[i] = t.entries[keys[start+i]]
		}
		for _, e := range chunk {
			e.touch()
		}
		for _, e := range chunk {
			if e != nil {
				t.reached += reach(&e.row)
			}
		}
	}
}

// Peek returns a row without keeping it in memory.
func (t *Table[K, V]) Peek(key K) V {
	if e := t.cached(key); e != nil {
		return e.row
	}
	row, err := t.read(key)
	Must(err)
	return row
}

// largeRowBytes is the size from which a row costs too much to read again at each glance.
const largeRowBytes = 64 << 10

// Glance is Peek for a reader that visits every row, and would flush the caches: it
// neither adds to them, large rows aside, nor counts as a use. A row that cannot be decoded is absent.
func (t *Table[K, V]) Glance(key K) (absent V) {
	t.mu.RLock()
	e := t.entries[key]
	t.mu.RUnlock()
	if e != nil {
		return e.row
	}
	data := t.readStored(key)
	if data == nil {
		return absent
	}
	row, err := t.format.Decode(data)
	switch {
	case err != nil:
		return absent
	case len(data) >= largeRowBytes:
		return *t.Get(key)
	default:
		return row
	}
}

// Update changes a row in place. The change must not use this table.
func (t *Table[K, V]) Update(key K, change func(row *V)) { t.update(key, false, change) }

// Overwrite is Update for a row that may be damaged: one that cannot be decoded is absent.
func (t *Table[K, V]) Overwrite(key K, change func(row *V)) { t.update(key, true, change) }

// Replace stores a row, whatever was there.
func (t *Table[K, V]) Replace(key K, row V) { t.Overwrite(key, func(old *V) { *old = row }) }

func (t *Table[K, V]) update(key K, forgiving bool, change func(row *V)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[key]
	if e == nil {
		row, err := t.read(key)
		if !forgiving {
			Must(err)
		}
		e = t.keep(t.newEntry(key, row))
	}
	if journal := t.store.journal; journal != nil {
		t.key = t.format.AppendKey(t.key[:0], key)
		journal.note(t.key)
	}
	if e.changedIn != t.store.checkpoint {
		t.markChanged(e)
	}
	for _, o := range t.overlays {
		o.save(e)
	}
	change(&e.row)
	if size := t.size(e); size != e.bytes {
		t.store.addDirty(size - e.bytes)
		e.bytes = size
	}
}

func (t *Table[K, V]) markChanged(e *entry[K, V]) {
	switch {
	case e.changedIn == 0:
		t.store.db.budget.clean.Add(-e.bytes)
		t.store.addDirty(e.bytes)
	case e.owed: // the running checkpoint needs the row as it is now
		t.store.saved[e] = t.format.Append(nil, &e.row)
		e.owed = false
	}
	e.changedIn = t.store.checkpoint
	t.key = t.format.AppendKey(t.key[:0], e.key)
	t.changed.entries, t.changed.slots = append(t.changed.entries, e), append(t.changed.slots, place.Slot(t.key[0]))
}

func (t *Table[K, V]) cached(key K) *entry[K, V] {
	t.mu.RLock()
	e := t.entries[key]
	t.mu.RUnlock()
	return e.touch()
}

// touch marks an entry as used. It spares the write if it can, since readers on all cores share the entry.
func (e *entry[K, V]) touch() *entry[K, V] {
	if e != nil && !e.used.Load() {
		e.used.Store(true)
	}
	return e
}

// read returns an absent row with the error of one that cannot be decoded.
func (t *Table[K, V]) read(key K) (absent V, err error) {
	data := t.readStored(key)
	if data == nil {
		return absent, nil
	}
	row, err := t.format.Decode(data)
	if err != nil {
		return absent, err
	}
	return row, nil
}

func (t *Table[K, V]) readStored(key K) []byte {
	return t.store.Get(t.format.AppendKey(t.store.Key(), key))
}

func (t *Table[K, V]) newEntry(key K, row V) *entry[K, V] {
	e := &entry[K, V]{key: key, row: row}
	e.bytes = t.size(e)
	e.used.Store(true)
	return e
}

func (t *Table[K, V]) size(e *entry[K, V]) int64 { return entryBytes + int64(t.format.Bytes(&e.row)) }

// keep caches a loaded entry, or returns the one that another reader cached first.
func (t *Table[K, V]) keep(loaded *entry[K, V]) *entry[K, V] {
	if e := t.entries[loaded.key]; e != nil {
		return e
	}
	t.entries[loaded.key] = loaded
	t.store.db.budget.clean.Add(loaded.bytes)
	return loaded
}

// evictSome visits a few rows, from a random start, and evicts the clean ones
// that went unused since their last visit.
func (t *Table[K, V]) evictSome() {
	t.mu.Lock()
	defer t.mu.Unlock()
	visits := len(t.entries)/evictSteps + 1
	for key, e := range t.entries {
		if e.changedIn == 0 && !e.used.Swap(false) {
			delete(t.entries, key)
			t.store.db.budget.clean.Add(-e.bytes)
		}
		if visits--; visits == 0 {
			break
		}
	}
}

func (t *Table[K, V]) reload() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.entries {
		if e.changedIn == 0 {
			t.store.db.budget.clean.Add(-e.bytes)
		} else {
			t.store.addDirty(-e.bytes)
		}
	}
	// Open views keep the old entries, which now never change.
	t.entries, t.changed, t.overlays = map[K]*entry[K, V]{}, changeList[K, V]{}, nil
}
