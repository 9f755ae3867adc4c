// Package entry keeps keys and values in slots, for features that are no part of the
// tag index. It knows nothing of what they mean: a router reads entries, decides, and
// commits a transaction that holds only if they are still as it read them.
package entry

import (
	"bytes"
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/receipt"
	"github.com/tagshard/tagshard/shard/rows"
)

type key struct {
	slot place.Slot
	name string
}

// Entries holds the entries of a group's slots.
type Entries struct {
	values *rows.Table[key, []byte]
	recent *receipt.Recent
	keyed  *receipt.Keyed
}

// New adds the table to a store.
func New(store *rows.Store, recent *receipt.Recent, keyed *receipt.Keyed) *Entries {
	return &Entries{recent: recent, keyed: keyed, values: rows.NewTable(store, rows.RawFormat(func(dst []byte, k key) []byte {
		return append(rows.AppendKey(dst, k.slot, rows.Entry), k.name...)
	}, func(stored []byte) key { return key{place.Slot(stored[0]), rows.KeyText(stored, 0)} }))}
}

// RowKey returns the key of an entry's row.
func RowKey(slot place.Slot, name []byte) []byte {
	return append(rows.AppendKey(nil, slot, rows.Entry), name...)
}

// Get returns a value, which is never changed in place.
func (e *Entries) Get(slot place.Slot, name []byte) []byte {
	return e.values.Peek(key{slot, string(name)})
}

// Set stores a value, or deletes the entry if it is empty.
func (e *Entries) Set(slot place.Slot, name, value []byte) {
	e.values.Update(key{slot, string(name)}, func(row *[]byte) { *row = value })
}

// Read returns the values that a read asks for, and its receipt if there is one.
func (e *Entries) Read(read *wire.ReadEntries) (*wire.Entries, error) {
	if read.Once != nil && len(read.Slots) > 0 {
		if first, err := e.findReceipt(place.Slot(read.Slots[0]), read.Once); first != nil || err != nil {
			return first, err
		}
	}
	if read.Paired && len(read.Keys) != len(read.Slots) {
		return nil, wire.Refuse(wire.Refusal_REJECTED, "a paired read needs a slot for each key")
	}
	found := &wire.Entries{}
	for i, slot := range read.Slots {
		names := read.Keys
		if read.Paired {
			names = names[i : i+1]
		}
		for _, name := range names {
			found.Values = append(found.Values, e.Get(place.Slot(slot), name))
		}
	}
	return found, nil
}

// Transact applies a transaction if its expectations hold, or returns the answer that it had the first time.
func (e *Entries) Transact(t *wire.Transact) (*wire.Entries, error) {
	slot := place.Slot(t.Slot)
	if first, err := e.findReceipt(slot, t.Once); first != nil || err != nil {
		return first, err
	}
	for _, expected := range t.Expect {
		if !bytes.Equal(e.Get(slot, expected.Key), expected.Value) {
			return &wire.Entries{}, nil
		}
	}
	for _, set := range t.Set {
		e.Set(slot, set.Key, set.Value)
	}
	for _, add := range t.Add {
		e.Set(slot, add.Key, binary.AppendUvarint(nil, wire.Counter(e.Get(slot, add.Key))+add.Amount))
	}
	result := &wire.EditResult{Record: t.Answer}
	if t.Once.Claim != nil {
		e.keyed.Keep(slot, t.Once.Claim, t.Once.Step, result)
	} else {
		e.recent.Keep(slot, asWrite(t.Once, t.NowUnixMs), t.Once.Step, result)
	}
	return &wire.Entries{Applied: true, Answer: t.Answer}, nil
}

// asWrite files a request's receipts under namespace zero, which no item has.
func asWrite(once *wire.Once, nowUnixMs int64) *wire.WriteItems {
	return &wire.WriteItems{Request: once.Request, NowUnixMs: nowUnixMs}
}

func (e *Entries) findReceipt(slot place.Slot, once *wire.Once) (*wire.Entries, error) {
	var first *wire.EditResult
	switch {
	case once.GetClaim() != nil:
		first = e.keyed.Find(slot, once.Claim, once.Step)
	case once.GetRequest() != nil:
		first = e.recent.Find(slot, asWrite(once, 0), once.Step)
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "a transaction needs a request id or a claim")
	}
	switch {
	case first == nil:
		return nil, nil
	case first.Outcome == wire.EditResult_ABANDONED:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "the request is a late copy of one that its sender has finished")
	default:
		return &wire.Entries{Applied: true, Answer: first.Record}, nil
	}
}

// List returns the first entries in a view of the rows from start up to end.
func List(view *rows.View, start, end []byte, limit int) (listed []*wire.Entry) {
	for rowKey, value := range view.Rows(start, end) {
		if len(listed) == limit {
			break
		}
		listed = append(listed, &wire.Entry{Key: bytes.Clone(rowKey[rows.KindBytes:]), Value: bytes.Clone(value)})
	}
	return listed
}
