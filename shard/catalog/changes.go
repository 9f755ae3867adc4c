package catalog

import (
	"encoding/binary"
	"math"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// A cache that is more than keptChanges behind, or more than changesBytes, starts afresh.
const keptChanges, changesBytes = 1024, 1 << 20

func (c *Catalog) changeKey(version uint64) []byte {
	return binary.BigEndian.AppendUint64(c.key(changeRow), version)
}

func (c *Catalog) version(from reader) uint64 {
	version, _ := binary.Uvarint(from.Get(c.key(versionRow)))
	return version
}

// revision is one new version of the dictionary, while it is being made.
type revision struct {
	*Catalog
	batch  rows.Batch
	change wire.Change
}

// replace swaps a term for its new form, or deletes it if that is nil.
func (r *revision) replace(old, next *wire.Term) {
	if r.drop(r.batch, old); next != nil {
		r.put(r.batch, next)
	}
	logged := clone(old)
	logged.CreatedBy = "" // erasing a user would not reach it here
	r.change.Terms = append(r.change.Terms, logged)
}

// commit logs the revision, if it changed anything, and returns the version that holds it.
func (r *revision) commit() uint64 {
	if len(r.change.Terms) == 0 {
		return r.version(r.batch)
	}
	r.change.Version = r.version(r.batch) + 1
	r.batch.Set(r.key(versionRow), binary.AppendUvarint(nil, r.change.Version))
	r.batch.Set(r.changeKey(r.change.Version), encode(&r.change))
	if r.change.Version > keptChanges {
		r.batch.Delete(r.changeKey(r.change.Version - keptChanges))
	}
	return r.change.Version
}

func clone(t *wire.Term) *wire.Term {
	cloned := &wire.Term{}
	rows.Must(cloned.UnmarshalVT(encode(t)))
	return cloned
}

// Version returns the version of the dictionary. It rises when an existing term changes, not when one is created.
func (c *Catalog) Version() uint64 {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	return c.version(c.Space)
}

// ChangesSince returns the changes after a version, and the current one. If the log
// does not reach back that far, it returns none, and complete is false.
func (c *Catalog) ChangesSince(version uint64) (changes []*wire.Change, current uint64, complete bool) {
	c.Lock.RLock()
	defer c.Lock.RUnlock()
	if current = c.version(c.Space); version >= current || current-version > keptChanges {
		return nil, current, version == current
	}
	bytes := 0
	for _, data := range c.Scan(c.changeKey(version+1), c.changeKey(math.MaxUint64)) {
		if bytes += len(data); bytes > changesBytes {
			return nil, current, false
		}
		change := &wire.Change{}
		rows.Must(change.UnmarshalVT(data))
		changes = append(changes, change)
	}
	return changes, current, true
}
