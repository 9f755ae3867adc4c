package rows

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"
)

// Batch holds the writes of one log entry, for a state machine that needs ordered
// scans of its newest rows and so writes straight to Pebble, with no Store.
type Batch struct{ batch *pebble.Batch }

// Get returns a copy of the value, or nil. It sees the batch's own writes.
func (b Batch) Get(key []byte) []byte { return get(b.batch, key) }

// Set stores a value.
func (b Batch) Set(key, value []byte) { Must(b.batch.Set(key, value, nil)) }

// Delete removes a key.
func (b Batch) Delete(key []byte) { Must(b.batch.Delete(key, nil)) }

// DeleteRange removes the keys from start up to end. It slows later reads, so it is for rare use.
func (b Batch) DeleteRange(start, end []byte) { Must(b.batch.DeleteRange(start, end, nil)) }

// Write applies the log entry at index: what write stores becomes visible
// together with the index. It becomes durable at the next Flush.
func (s *Space) Write(index uint64, write func(Batch)) {
	s.Lock.Lock()
	defer s.Lock.Unlock()
	b := Batch{s.db.pebble.NewIndexedBatch()}
	write(b)
	b.Set(s.span.Start, binary.AppendUvarint(nil, index))
	Must(b.batch.Commit(pebble.NoSync))
	Must(b.batch.Close())
	s.applied.Store(index)
}

// Flush makes every Write so far durable.
func (s *Space) Flush() error { return s.db.pebble.Flush() }
