package tag

import (
	"math/bits"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const (
	// driftBits is how many leading bits of a count are followed: all of one below
	// 64, and a larger one to within 3%. So the hottest terms are logged least often.
	driftBits = 6
	// driftEntries is how far a reader may fall behind before it must read every home.
	driftEntries = 1 << 17
)

// drift is a ring of the latest counts that moved, for those who rank tags by use.
// It is not replicated, and records nothing until it has a reader.
type drift struct {
	log     uint64 // tells it from the rings of other replicas, and of other runs
	written uint64
	ring    *[driftEntries]termCount
}

type termCount struct{ term, count uint32 }

func (d *drift) note(term uint32, before, after uint64) {
	if d.ring != nil && (before^after)>>max(bits.Len64(after)-driftBits, 0) != 0 {
		d.ring[d.written%driftEntries] = termCount{term, uint32(after)}
		d.written++
	}
}

// StartDrift returns the end of the log of counts. If there is
// none yet, it starts one with the given id. It needs the lock exclusively.
func (s *Homes) StartDrift(id uint64) *wire.DriftCursor {
	if s.drift.ring == nil {
		s.drift = drift{log: id, ring: new([driftEntries]termCount)}
	}
	return &wire.DriftCursor{Log: s.drift.log, Position: s.drift.written}
}

// StopDrift makes every reader start afresh, since homes have come or gone unlogged. It needs the lock exclusively.
func (s *Homes) StopDrift() { s.drift = drift{} }

// Drift returns the counts logged since a cursor, or nil if it cannot tell them all.
func (s *Homes) Drift(since *wire.DriftCursor) *wire.Completions {
	d := &s.drift
	if d.ring == nil || since == nil || since.Log != d.log || d.written-since.Position > driftEntries {
		return nil
	}
	moved := &wire.Completions{Cursor: &wire.DriftCursor{Log: d.log, Position: d.written}}
	for position := since.Position; position != d.written; position++ {
		entry := d.ring[position%driftEntries]
		moved.Terms, moved.Counts = append(moved.Terms, entry.term), append(moved.Counts, entry.count)
	}
	return moved
}

// AppendCount adds the count of a stored home to a list, if it is readable.
func AppendCount(list *wire.Completions, key, stored []byte) {
	if h, err := decodeHome(stored); err == nil {
		list.Terms, list.Counts = append(list.Terms, rows.KeyNumber(key, 0)), append(list.Counts, uint32(h.count()))
	}
}
