package shard

import (
	"bytes"
	"slices"

	"github.com/tagshard/tagshard/internal/backup"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/entry"
	"github.com/tagshard/tagshard/shard/item"
	"github.com/tagshard/tagshard/shard/receipt"
	"github.com/tagshard/tagshard/shard/rows"
)

// backedUp is a kind of row that a backup holds.
type backedUp struct {
	kind rows.Kind
	add  func(page *wire.BackupSlot, key, value []byte) error
}

// Receipts are read first, so a backup never holds the receipt of a write that it lacks.
var backupOrder = []backedUp{{rows.KeyedReceipt, receipt.BackUp}, {rows.Item, item.BackUp}, {rows.Entry, entry.BackUp}}

// ReadBackup returns a page of a slot's truth. A position is a row's key, so it holds
// on whichever group owns the slot next.
func (g *Group) ReadBackup(read *wire.ReadBackup) (*wire.Reply, error) {
	slot, from, first := place.Slot(read.Slot), read.From, 0
	if len(from) > 0 {
		first = slices.IndexFunc(backupOrder, func(b backedUp) bool { return bytes.HasPrefix(from, rows.AppendKey(nil, slot, b.kind)) })
	}
	if first < 0 {
		return nil, wire.Refuse(wire.Refusal_REJECTED, "no page of slot %d starts there", slot)
	}
	page, room := &wire.BackupPage{Slot: &wire.BackupSlot{Slot: uint32(slot)}}, backup.PageBytes
	for _, b := range backupOrder[first:] {
		if len(from) == 0 {
			from = rows.AppendKey(nil, slot, b.kind)
		}
		if err := g.fillPage(page, b, from, &room); err != nil {
			return nil, err
		}
		if from = nil; page.Next != nil {
			break
		}
	}
	return &wire.Reply{BackupPage: page}, nil
}

// rowOverheadBytes is about what a row's framing adds to a page.
const rowOverheadBytes = 16

// fillPage takes the lock only to open a view.
func (g *Group) fillPage(page *wire.BackupPage, b backedUp, from []byte, room *int) error {
	slot := place.Slot(page.Slot.Slot)
	end := rows.AppendKey(nil, slot, b.kind+1)
	var view *rows.View
	err := g.read(place.SetOf([]byte{byte(slot)}), func() {
		view = g.View(from, end)
		g.keyed.HideExpired(view, slot)
	})
	if err != nil {
		return err
	}
	defer view.Close()
	for key, value := range view.Rows(from, end) {
		if *room <= 0 {
			page.Next = bytes.Clone(key)
			break
		}
		*room -= len(key) + len(value) + rowOverheadBytes
		if err := b.add(page.Slot, key, value); err != nil {
			return wire.Refuse(wire.Refusal_REJECTED, "%s are damaged: %v", rows.NameKey(key), err)
		}
	}
	return nil
}

// restoreSlot keeps every row that the slot has, so a repeat changes nothing. A restore
// fences the slots when it has loaded them, so a late copy cannot undo a later write.
func (g *Group) restoreSlot(restore *wire.RestoreSlot) error {
	page := restore.Rows
	if err := backup.CheckSlot(page, nil); err != nil {
		return wire.Refuse(wire.Refusal_REJECTED, "%v", err)
	}
	slot := place.Slot(page.Slot)
	if err := g.slots.Check(place.SetOf([]byte{byte(slot)})); err != nil {
		return err
	}
	if g.slots.Fenced(slot, restore.DictionaryVersion) {
		return wire.Refuse(wire.Refusal_REJECTED, "another attempt has taken over the restore")
	}
	g.keyed.Restore(page)
	g.items.Restore(page)
	g.entries.Restore(page)
	return nil
}
