package receipt

import (
	"encoding/binary"
	"time"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// Keyed holds what callers' idempotency keys need for a day: in the key's own
// slot, its claim; and in each item's slot, the receipts made under that claim.
// Rows are filed under the claim's day, so that whole days expire as one range.
type Keyed struct {
	store *rows.Store
	rows  *rows.Table[keyedID, []byte]
	// oldestDays holds each slot's oldest day that has not expired.
	oldestDays *rows.PerSlot[uint32]
}

type keyedID struct {
	slot place.Slot
	day  uint32
	// name is the key's digest; for a receipt, followed by the claim's time and the edit's position.
	name string
}

// daysKept covers a claim made at the end of a day, with a day to spare for clocks that differ.
const daysKept = 3

// NewKeyed adds the tables to a store.
func NewKeyed(store *rows.Store) *Keyed {
	return &Keyed{
		store: store,
		rows: rows.NewTable(store, rows.RawFormat(func(dst []byte, id keyedID) []byte {
			return append(rows.AppendKey(dst, id.slot, rows.KeyedReceipt, id.day), id.name...)
		}, func(key []byte) keyedID {
			return keyedID{place.Slot(key[0]), rows.KeyNumber(key, 0), rows.KeyText(key, 1)}
		})),
		oldestDays: rows.NewPerSlot(store, rows.OldestKeyedDay, rows.Format[place.Slot, uint32]{
			Append: func(dst []byte, day *uint32) []byte { return binary.AppendUvarint(dst, uint64(*day)) },
			Decode: func(data []byte) (uint32, error) {
				in := codec.NewReader(data)
				return uint32(in.Uvarint()), in.Err()
			},
		}),
	}
}

func dayOf(claim *wire.Claim) uint32 { return uint32(claim.AtUnixNs / int64(24*time.Hour)) }

// Claim stores a claim unless its key has one that still holds, and returns the one that does.
func (k *Keyed) Claim(claim *wire.Claim) *wire.Claim {
	id := keyedID{slot: place.Key(claim.KeyDigest), day: dayOf(claim), name: string(claim.KeyDigest)}
	// Tomorrow too, in case the last leader's clock was ahead at midnight.
	for _, day := range [...]uint32{id.day + 1, id.day, id.day - 1} {
		in := codec.NewReader(k.get(keyedID{id.slot, day, id.name}))
		if !in.More() {
			continue
		}
		held := &wire.Claim{KeyDigest: claim.KeyDigest, AtUnixNs: in.Varint(), RequestDigest: in.Rest()}
		if time.Duration(claim.AtUnixNs-held.AtUnixNs) < limits.IdempotencyWindow {
			return held
		}
	}
	k.put(id, encodeClaim(claim))
	return claim
}

func encodeClaim(claim *wire.Claim) []byte {
	return append(binary.AppendVarint(nil, claim.AtUnixNs), claim.RequestDigest...)
}

// Find returns the result of an edit that must not be applied again, or nil.
func (k *Keyed) Find(slot place.Slot, claim *wire.Claim, position uint32) *wire.EditResult {
	in := codec.NewReader(k.get(receiptID(slot, claim, position)))
	if !in.More() {
		return nil
	}
	if result := readResult(&in); in.Err() == nil {
		return result
	}
	// The row is no receipt. Every replica has it, so the edit is refused: a panic would stop them all.
	return &wire.EditResult{Outcome: wire.EditResult_ABANDONED}
}

// Keep remembers the result of an edit.
func (k *Keyed) Keep(slot place.Slot, claim *wire.Claim, position uint32, result *wire.EditResult) {
	k.put(receiptID(slot, claim, position), appendResult(nil, result))
}

func receiptID(slot place.Slot, claim *wire.Claim, position uint32) keyedID {
	suffix := binary.BigEndian.AppendUint64(nil, uint64(claim.AtUnixNs))
	suffix = binary.BigEndian.AppendUint32(suffix, position)
	return keyedID{slot: slot, day: dayOf(claim), name: string(claim.KeyDigest) + string(suffix)}
}

// get treats an expired row as absent, whether or not this replica has deleted it yet.
func (k *Keyed) get(id keyedID) []byte {
	if id.day < *k.oldestDays.Get(id.slot) {
		return nil
	}
	return k.rows.Peek(id)
}

// HideExpired takes out of a view the slot's expired rows, which each replica deletes in its own time.
func (k *Keyed) HideExpired(view *rows.View, slot place.Slot) {
	if oldest := *k.oldestDays.Get(slot); oldest > 0 {
		view.Hide(rows.AppendKey(nil, slot, rows.KeyedReceipt), rows.AppendKey(nil, slot, rows.KeyedReceipt, oldest))
	}
}

func (k *Keyed) put(id keyedID, value []byte) {
	if id.day >= *k.oldestDays.Get(id.slot)+daysKept {
		oldest := id.day - daysKept + 1
		*k.oldestDays.Edit(id.slot) = oldest
		k.store.Expire(rows.AppendKey(k.store.Key(), id.slot, rows.KeyedReceipt),
			rows.AppendKey(k.store.Key(), id.slot, rows.KeyedReceipt, oldest))
	}
	k.rows.Update(id, func(row *[]byte) { *row = value })
}
