package rows

import (
	"encoding/binary"

	"github.com/VictoriaMetrics/fastcache"

	"github.com/tagshard/tagshard/internal/place"
)

// maxFlatBytes is well below the size at which the cache silently keeps a key's old value.
const maxFlatBytes = 16 << 10

// flatCache holds clean transient rows as they are stored, outside the Go heap.
// A read from it costs a few cache misses; one from Pebble's block cache, dozens.
//
// It is filled by readers that found no changed row under the space's lock, and by
// a checkpoint before it lets a changed row go, so it never holds an outdated value.
type flatCache struct {
	shared *fastcache.Cache
	// generation is new whenever the store is loaded, and stands in for the group in keys.
	generation uint32
}

// key returns the prefix to append a row's key to.
func (c flatCache) key() []byte {
	return binary.BigEndian.AppendUint32(make([]byte, 0, 48), c.generation)
}

func (c flatCache) get(key []byte) []byte { return c.shared.Get(nil, key) }

func (c flatCache) set(key, value []byte) {
	if len(value) > maxFlatBytes {
		c.shared.Del(key)
	} else {
		c.shared.Set(key, value)
	}
}

// Preload fills the flat cache with a kind of row, as far as it has room. One scan
// costs a thirtieth of reading the rows one by one. The store must not be in use yet.
func (s *Store) Preload(kind Kind) {
	prefix := s.flat.key()
	for slot := range place.Slots {
		start, end := AppendKey(s.Key(), place.Slot(slot), kind), AppendKey(s.Key(), place.Slot(slot), kind+1)
		for key, value := range s.Scan(start, end) {
			if s.db.preloadBytes.Add(-int64(len(key)+len(value))) < 0 {
				return
			}
			s.flat.set(append(prefix, key[len(s.span.Start):]...), value)
		}
	}
}
