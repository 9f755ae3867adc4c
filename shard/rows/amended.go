package rows

import (
	"sync"

	"github.com/tagshard/tagshard/internal/place"
)

// Amended is a table whose rows are changed without being read. A change is appended to its slot's
// ledger, and a checkpoint writes only that: Pebble merges it into the row as it reads and compacts.
//
// A Table would read a row of a kilobyte for a change of 30 bytes, hold it until the checkpoint,
// and write it whole. With more data than memory, that was most of the cost of a write.
// It is locked as a Table is.
type Amended[K comparable, V any] struct {
	cache[K, V]
	merge Merge
	amend func(row *V, amendments []byte)
	key   []byte // a buffer for note
	slots [place.Slots]amendedSlot[K]
}

type amendedSlot[K comparable] struct {
	mu sync.Mutex // readers index the ledgers, and a checkpoint drops one
	// changed and writing are as in a Table.
	changed, writing ledger[K]
}

// NewAmended adds a table to a store that is not yet in use, and whose database has a Merge
// for its kind. Amend does to a decoded row what that does to an encoded one.
func NewAmended[K comparable, V any](store *Store, format Format[K, V], amend func(row *V, amendments []byte)) *Amended[K, V] {
	a := &Amended[K, V]{merge: store.db.merges[format.kind()], amend: amend}
	a.init(store, format, a.readAmended)
	store.addTable(a)
	store.byKind[format.kind()] = a
	return a
}

// Amend changes a row. It copies the amendments.
func (a *Amended[K, V]) Amend(key K, amendments []byte) {
	a.note(key, amendments, false)
	a.mu.Lock()
	defer a.mu.Unlock()
	e := a.entries.find(key)
	if e == nil {
		return
	}
	if e.unread++; e.used.Load() {
		e.used.Store(false)
		e.unread = 0
	} else if e.unread >= unreadAmendments {
		a.evict(e)
		return
	}
	a.amend(&e.row, amendments)
	if size := a.size(e); size != e.bytes {
		a.store.db.budget.clean.Add(size - e.bytes)
		e.bytes = size
	}
}

// unreadAmendments is how often a row is amended in memory, with no read between, before that has cost as much as reading it again would.
const unreadAmendments = 8

// Replace stores an encoded row, whatever was there. It copies the row.
func (a *Amended[K, V]) Replace(key K, row []byte) {
	a.note(key, row, true)
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries.find(key); e != nil {
		a.evict(e)
	}
}

func (a *Amended[K, V]) note(key K, value []byte, whole bool) {
	a.key = a.format.AppendKey(a.key[:0], key)
	if journal := a.store.journal; journal != nil {
		journal.note(a.key)
	}
	changed := &a.slots[a.key[0]].changed
	before := changed.bytes()
	if changed.add(key, value, whole); changed.bytes() != before {
		a.store.addDirty(changed.bytes() - before)
	}
}

// readAmended looks in the ledgers first. If their checkpoint reaches Pebble meanwhile, its amendments are made twice, which is harmless.
func (a *Amended[K, V]) readAmended(key K) []byte {
	stored := a.format.AppendKey(a.store.Key(), key)
	s := &a.slots[stored[groupBytes]]
	s.mu.Lock()
	value, found := s.writing.value(key, a.merge)
	newer, changed := s.changed.value(key, a.merge)
	s.mu.Unlock()
	switch {
	case found && changed:
		value = a.merge.combine(value, newer)
	case changed:
		value = newer
	case !found:
		return a.store.Get(stored)
	}
	return a.store.whole(stored, value)
}

func (a *Amended[K, V]) appendStored(dst, key []byte) []byte {
	return append(dst, a.readAmended(a.format.ParseKey(key))...)
}

func (a *Amended[K, V]) prepare(key, value []byte) (store func(), err error) {
	parsed, _, err := a.parse(key, value)
	return func() { a.Replace(parsed, value) }, err
}

func (a *Amended[K, V]) reload() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forget()
	for i := range a.slots {
		a.store.addDirty(-a.slots[i].changed.bytes())
		a.slots[i].changed = ledger[K]{}
	}
}
