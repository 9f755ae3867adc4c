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

// ReadBackup returns a page of a slot's truth. A position is a row's key, so it holds on whichever
// group owns the slot next. But a page that ends among the entries comes with the rest of them,
// which the caller must close: a transaction changes several, so they are read at one moment.
func (g *Group) ReadBackup(read *wire.ReadBackup) (page *wire.BackupPage, rest *BackupRows, err error) {
	slot, from, first := place.Slot(read.Slot), read.From, 0
	if len(from) > 0 {
		first = slices.IndexFunc(backupOrder, func(b backedUp) bool { return bytes.HasPrefix(from, rows.AppendKey(nil, slot, b.kind)) })
	}
	if first < 0 {
		return nil, nil, wire.Refuse(wire.Refusal_REJECTED, "no page of slot %d starts there", slot)
	}
	page, room := emptyPage(slot), backup.PageBytes
	for _, b := range backupOrder[first:] {
		if len(from) == 0 {
			from = rows.AppendKey(nil, slot, b.kind)
		}
		opened, err := g.openBackup(slot, b, from)
		if err != nil {
			return nil, nil, err
		}
		if err = opened.fill(page, from, &room); page.Next != nil && b.kind == rows.Entry {
			return page, opened, nil
		}
		if opened.Close(); err != nil || page.Next != nil {
			return page, nil, err
		}
		from = nil
	}
	return page, nil, nil
}

func emptyPage(slot place.Slot) *wire.BackupPage {
	return &wire.BackupPage{Slot: &wire.BackupSlot{Slot: uint32(slot)}}
}

// BackupRows is a slot's rows of one kind, at one moment. The database cannot close before it does.
type BackupRows struct {
	backedUp
	slot place.Slot
	end  []byte
	view *rows.View
}

// openBackup takes the lock only to open a view.
func (g *Group) openBackup(slot place.Slot, b backedUp, from []byte) (*BackupRows, error) {
	opened := &BackupRows{backedUp: b, slot: slot, end: rows.AppendKey(nil, slot, b.kind+1)}
	return opened, g.read(place.Only(slot), func() {
		opened.view = g.View(from, opened.end)
		g.keyed.HideExpired(opened.view, slot)
	})
}

// Close releases the view.
func (b *BackupRows) Close() { b.view.Close() }

// Page returns the rows from a position.
func (b *BackupRows) Page(from []byte) (*wire.BackupPage, error) {
	page, room := emptyPage(b.slot), backup.PageBytes
	return page, b.fill(page, from, &room)
}

// rowOverheadBytes is about what a row's framing adds to a page.
const rowOverheadBytes = 16

func (b *BackupRows) fill(page *wire.BackupPage, from []byte, room *int) error {
	for key, value := range b.view.Rows(from, b.end) {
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
	if err := g.slots.Check(place.Only(slot)); err != nil {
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
