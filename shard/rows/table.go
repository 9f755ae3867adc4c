package rows

import "github.com/tagshard/tagshard/internal/place"

// Table is a write-back cache of one kind of row. A row that changes stays in memory
// until a checkpoint writes it whole. Changing one needs the space's lock exclusively.
type Table[K comparable, V any] struct {
	cache[K, V]
	key []byte // a buffer for Update

	// The cache's mu guards these.
	changed  changeList[K, V]      // since the last checkpoint began
	writing  changeList[K, V]      // what the running checkpoint took
	overlays []*tableOverlay[K, V] // of the views that have yet to gather their rows
}

// NewTable adds a table to a store that is not yet in use.
func NewTable[K comparable, V any](store *Store, format Format[K, V]) *Table[K, V] {
	t := &Table[K, V]{}
	t.init(store, format, t.readStored)
	store.addTable(t)
	store.byKind[format.kind()] = t
	return t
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
	e := t.entries.find(key)
	if e == nil {
		row, err := t.read(key)
		if !forgiving {
			Must(err)
		}
		e = t.keep(key, row)
	}
	if journal := t.store.journal; journal != nil {
		t.key = t.format.AppendKey(t.key[:0], key)
		journal.note(t.key)
	}
	if e.touch().changedIn != t.store.checkpoint {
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

func (t *Table[K, V]) appendStored(dst, key []byte) []byte {
	if e := t.held(t.format.ParseKey(key)); e != nil {
		return t.format.Append(dst, &e.row)
	}
	return append(dst, t.store.Get(append(t.store.Key(), key...))...)
}

func (t *Table[K, V]) prepare(key, value []byte) (store func(), err error) {
	parsed, row, err := t.parse(key, value)
	return func() { t.Replace(parsed, row) }, err
}

func (t *Table[K, V]) reload() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forget()
	// Open views keep the old entries, which now never change.
	t.changed, t.overlays = changeList[K, V]{}, nil
}
