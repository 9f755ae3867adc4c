package receipt

import (
	"bytes"
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// BackUp adds a stored claim or keyed receipt to a page.
func BackUp(page *wire.BackupSlot, key, value []byte) error {
	const digest, timeAndPosition = backup.DigestBytes, 8 + 4
	name, in := bytes.Clone(key[min(len(key), rows.KindBytes+4):]), codec.NewReader(bytes.Clone(value))
	switch len(name) {
	case digest:
		page.Claims = append(page.Claims, &wire.Claim{KeyDigest: name, AtUnixNs: in.Varint(), RequestDigest: in.Rest()})
	case digest + timeAndPosition:
		page.Receipts = append(page.Receipts, &wire.BackupSlot_Receipt{
			Claim:    &wire.Claim{KeyDigest: name[:digest], AtUnixNs: int64(binary.BigEndian.Uint64(name[digest:]))},
			Position: binary.BigEndian.Uint32(name[digest+8:]), Result: readResult(&in),
		})
	default:
		return codec.ErrMalformed
	}
	return in.Err()
}

// Restore stores a checked page's claims and receipts.
func (k *Keyed) Restore(page *wire.BackupSlot) {
	slot := place.Slot(page.Slot)
	for _, claim := range page.Claims {
		k.restore(keyedID{slot, dayOf(claim), string(claim.KeyDigest)}, encodeClaim(claim))
	}
	for _, receipt := range page.Receipts {
		// The sequence was another cluster's. A restore ends with all of its rows in the index, so a replay's token needs none.
		result := &wire.EditResult{Outcome: receipt.Result.Outcome, Found: receipt.Result.Found, Record: receipt.Result.Record}
		k.restore(receiptID(slot, receipt.Claim, receipt.Position), appendResult(nil, result))
	}
}

func (k *Keyed) restore(id keyedID, value []byte) {
	if id.day >= *k.oldestDays.Get(id.slot) && len(k.get(id)) == 0 {
		k.put(id, value)
	}
}
