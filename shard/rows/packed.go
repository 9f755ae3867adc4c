package rows

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/internal/place"
)

// PackedKey is the key of a row in a Packed table.
type PackedKey struct {
	Number uint32
	Text   string
}

// Packed is a write-back table for small, opaque rows by the million. It is locked as a Table is.
//
// A slot's rows are read in one scan when the first is wanted, which costs a thirtieth of
// reading them one by one. While they all fit, no lookup reaches Pebble, not even for a new row.
type Packed struct {
	store  *Store
	kind   Kind
	slotOf func(PackedKey) place.Slot
	slots  [place.Slots]packedSlot
	// durable is the last checkpoint that is in Pebble.
	durable atomic.Uint32
	// overflowed says that the rows have outgrown their room. Reading a slot whole would then only push another out.
	overflowed atomic.Bool
	hand       place.Slot // the next that the eviction sweep visits
}

type packedSlot struct {
	mu sync.Mutex // readers load and shed rows too
	segment
	loaded, whole, evicted bool
	uses                   int // since the eviction sweep last passed
	// changed and writing are as in a Table. Both only grow, and may have a key several times.
	changed, writing packedRows
}

// NewPacked adds a table to a store that is not yet in use.
func NewPacked(store *Store, kind Kind, slotOf func(PackedKey) place.Slot) *Packed {
	p := &Packed{store: store, kind: kind, slotOf: slotOf}
	store.addTable(p)
	store.byKind[kind] = p
	return p
}

func parsePackedKey(key []byte) PackedKey { return PackedKey{KeyNumber(key, 0), KeyText(key, 1)} }

// reloadUses is how many lookups pay for reading an evicted slot again.
const reloadUses = 1024

// use locks a slot, and reads its rows the first time.
func (p *Packed) use(slot place.Slot) *packedSlot {
	s := &p.slots[slot]
	s.mu.Lock()
	if s.uses++; s.loaded && (!s.evicted || s.uses < reloadUses || p.overflowed.Load()) {
		return s
	}
	s.loaded, s.whole, s.evicted = true, true, false
	start, end := AppendKey(p.store.Key(), slot, p.kind), AppendKey(p.store.Key(), slot, p.kind+1)
	for key, value := range p.store.Scan(start, end) {
		if s.whole = !p.noteCrowding(s); !s.whole {
			break
		}
		key := parsePackedKey(key[len(p.store.span.Start):])
		if _, newer := s.get(key); !newer {
			p.set(s, 0, key, value)
		}
	}
	return s
}

// noteCrowding reports whether a slot has more than its part of the node's room, and that room is used up. It then sets overflowed, for good.
func (p *Packed) noteCrowding(s *packedSlot) bool {
	room := &p.store.db.budget
	crowded := int64(s.bytes()) > room.packedLimit/place.Slots && room.packed.Load() > room.packedLimit || s.bytes() > maxSegmentBytes
	if crowded {
		p.overflowed.Store(true)
	}
	return crowded
}

// maxSegmentBytes bounds the time that it takes to load or compact a slot.
const maxSegmentBytes = 32 << 20

func (p *Packed) set(s *packedSlot, checkpoint uint32, key PackedKey, value []byte) packedRow {
	before := s.bytes()
	row := s.set(checkpoint, key, value)
	if grown := s.bytes() - before; grown != 0 {
		p.store.db.budget.packed.Add(int64(grown))
	}
	return row
}

// tidy compacts a slot that is a third replaced rows, and sheds its oldest rows if it is crowded even so.
func (p *Packed) tidy(s *packedSlot) {
	if 3*s.deadBytes > s.chunkBytes {
		p.compact(s, 0)
	}
	if p.noteCrowding(s) {
		excess := min(s.chunkBytes/2, s.bytes()-int(p.store.db.budget.packedLimit/place.Slots))
		s.whole = false
		p.compact(s, max(s.chunkBytes/4, excess))
	}
}

func (p *Packed) compact(s *packedSlot, shedBytes int) {
	before := s.bytes()
	s.segment = s.compacted(p.durable.Load(), shedBytes)
	p.store.db.budget.packed.Add(int64(s.bytes() - before))
}

// Get returns a row, which is never modified, and keeps it in memory.
func (p *Packed) Get(slot place.Slot, key PackedKey) []byte { return p.get(slot, key, true) }

// Glance is Get for a reader that visits every row, and would push the others out.
func (p *Packed) Glance(slot place.Slot, key PackedKey) []byte { return p.get(slot, key, false) }

func (p *Packed) get(slot place.Slot, key PackedKey, keep bool) []byte {
	s := p.use(slot)
	value, found := s.get(key)
	known := found || s.whole
	if s.mu.Unlock(); known {
		return value
	}
	// No row changes meanwhile, since the caller holds the space's lock.
	if value = p.store.Get(append(AppendKey(p.store.Key(), slot, p.kind, key.Number), key.Text...)); keep {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Only as the slot grows: if most of its rows await a checkpoint, compacting frees nothing.
		if chunks := len(s.chunks); p.set(s, 0, key, value) != nil && len(s.chunks) > chunks {
			p.tidy(s)
		}
	}
	return value
}

// Set stores a copy of a row, or deletes it if value is empty. It returns the copy.
func (p *Packed) Set(slot place.Slot, key PackedKey, value []byte) []byte {
	s := p.use(slot)
	defer s.mu.Unlock()
	row := p.set(s, p.store.checkpoint, key, value)
	before := cap(s.changed)
	if s.changed = append(Doubled(s.changed, len(row)), row...); cap(s.changed) > before {
		p.store.addDirty(dirtyBytes(cap(s.changed) - before))
	}
	if journal := p.store.journal; journal != nil {
		journal.note(p.appendKey(nil, slot, row))
	}
	return row[len(row)-len(value) : len(row) : len(row)]
}

func (p *Packed) appendKey(dst []byte, slot place.Slot, row packedRow) []byte {
	key, _, _, _ := row.split()
	return append(AppendKey(dst, slot, p.kind), key...)
}

func (p *Packed) appendStored(dst, key []byte) []byte {
	return append(dst, p.Glance(place.Slot(key[0]), parsePackedKey(key))...)
}

func (p *Packed) prepare(key, value []byte) (store func(), err error) {
	parsed := parsePackedKey(key)
	if !bytes.Equal(append(AppendKey(nil, p.slotOf(parsed), p.kind, parsed.Number), parsed.Text...), key) {
		return nil, fmt.Errorf("it is not among %s", NameKey(key))
	}
	return func() { p.Set(place.Slot(key[0]), parsed, value) }, nil
}

// bytesPerUse is the size of a typical row of other tables. One of those stays if it is used once in a sweep.
const bytesPerUse = 1 << 10

// evictSome visits the next few slots, and empties those that earn their memory less than other rows would.
func (p *Packed) evictSome() {
	for range place.Slots / evictSteps {
		p.hand++
		// The holder may be loading the slot.
		if s := &p.slots[p.hand]; s.mu.TryLock() {
			if s.uses < s.bytes()/bytesPerUse/4 && len(s.changed)+len(s.writing) == 0 {
				p.store.db.budget.packed.Add(-int64(s.bytes()))
				s.segment, s.whole, s.evicted = segment{}, false, true
			}
			s.uses /= 2
			s.mu.Unlock()
		}
	}
}

func (p *Packed) reload() {
	for i := range p.slots {
		s := &p.slots[i]
		s.mu.Lock()
		p.store.db.budget.packed.Add(-int64(s.bytes()))
		p.store.addDirty(-dirtyBytes(cap(s.changed)))
		s.segment, s.loaded, s.changed = segment{}, false, nil
		s.mu.Unlock()
	}
}

// dirtyBytes counts changed rows twice: their segment cannot shed them either.
func dirtyBytes(listedBytes int) int64 { return 2 * int64(listedBytes) }
