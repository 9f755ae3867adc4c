// Package item is the state machine of item records, the truth from which the
// index derives. An id keeps its ordinal and version for good, deleted or not;
// a change raises the version and queues the item's card for its stripe.
package item

import (
	"bytes"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
	"github.com/tagshard/tagshard/shard/receipt"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/slot"
)

// key is a namespace and an id.
type key = rows.PackedKey

func keyOf(namespace uint32, id string) key { return key{Number: namespace, Text: id} }

func slotOf(k key) place.Slot { return place.Item(k.Number, k.Text) }

// Items holds the items of a group's slots.
type Items struct {
	records    *rows.Packed
	slots      *slot.Slots
	recent     *receipt.Recent
	keyed      *receipt.Keyed
	cards      *mark.Outbox
	stripeBits uint32

	// Scratch space for Write, which runs alone.
	scratch editor
	card    []byte
}

// New adds the item tables to a store.
func New(store *rows.Store, slots *slot.Slots, recent *receipt.Recent, keyed *receipt.Keyed, cards *mark.Outbox, stripeBits uint32) *Items {
	return &Items{
		records: rows.NewPacked(store, rows.Item, slotOf),
		slots:   slots, recent: recent, keyed: keyed, cards: cards, stripeBits: stripeBits,
	}
}

// Read returns an item's encoded record, which is empty for an id never written.
func (s *Items) Read(namespace uint32, id string) []byte {
	return s.records.Get(place.Item(namespace, id), keyOf(namespace, id))
}

// NeedsOrdinal reports whether an edit must be given an ordinal before it enters the
// log. It also brings the record into memory, so that applying waits for no disk.
func (s *Items) NeedsOrdinal(write *wire.WriteItems, edit *wire.Edit) bool {
	if edit.Ordinal != 0 || edit.Verdict != nil || len(s.Read(write.Namespace, edit.Id)) > 0 {
		return false
	}
	// In a batch even a removal waits, lest it overtake the edit that creates its item.
	return creates(edit) || edit.SourceVersion != nil || edit.Position > 0 && !edit.Purge
}

// Try returns what an edit would result in, and changes nothing.
func (s *Items) Try(write *wire.WriteItems, edit *wire.Edit) *wire.EditResult {
	if first := s.findReceipt(place.Item(write.Namespace, edit.Id), write, edit); first != nil {
		return &wire.EditResult{Outcome: first.Outcome, Found: first.Found, Record: first.Record, Sequence: first.Sequence, Replayed: true}
	}
	var e editor
	stored := s.Read(write.Namespace, edit.Id)
	result, _ := e.edit(stored, write, edit)
	s.complete(&e, result, place.Item(write.Namespace, edit.Id), write, stored)
	return result
}

// Write applies an edit, or returns the result that it had the first time.
func (s *Items) Write(write *wire.WriteItems, edit *wire.Edit) *wire.EditResult {
	slot := place.Item(write.Namespace, edit.Id)
	if first := s.findReceipt(slot, write, edit); first != nil {
		return first
	}
	if s.slots.Fenced(slot, write.DictionaryVersion) {
		return &wire.EditResult{Outcome: wire.EditResult_FENCED}
	}
	k := keyOf(write.Namespace, edit.Id)
	stored := s.records.Get(slot, k)
	if edit.Purge {
		return s.purge(slot, k, stored)
	}
	if edit.ResolvedThrough != nil && s.scratch.newestTag(stored) > *edit.ResolvedThrough {
		return &wire.EditResult{Outcome: wire.EditResult_NEWER_TAG}
	}
	result, changed := s.scratch.edit(stored, write, edit)
	if item := &s.scratch.item; changed {
		if item.Ordinal == 0 {
			if item.Ordinal = edit.Ordinal; item.Ordinal == 0 {
				return &wire.EditResult{Outcome: wire.EditResult_NEEDS_ORDINAL}
			}
		}
		item.Version++
		stored = s.store(slot, k, &s.scratch.former)
	}
	s.complete(&s.scratch, result, slot, write, stored)
	s.keepReceipt(slot, write, edit, result)
	return result
}

// purge removes an item's row. Its last card has no version, which tells the stripe to keep none.
func (s *Items) purge(slot place.Slot, k key, stored []byte) *wire.EditResult {
	if former := &s.scratch.former; len(stored) > 0 {
		rows.Must(former.Decode(stored))
		s.scratch.item = record.Record{Ordinal: former.Ordinal}
		s.store(slot, k, former)
		s.records.Set(slot, k, nil)
	}
	return &wire.EditResult{}
}

// Resend queues an item's card again, if it has a record that can be read.
func (s *Items) Resend(namespace uint32, id string) {
	k := keyOf(namespace, id)
	if stored := s.records.Glance(slotOf(k), k); len(stored) > 0 && s.scratch.item.Decode(stored) == nil {
		s.store(slotOf(k), k, nil)
	}
}

// complete gives even a no-op the slot's last sequence: the state that it found may not be indexed yet.
func (s *Items) complete(e *editor, result *wire.EditResult, slot place.Slot, write *wire.WriteItems, stored []byte) {
	result.Sequence = s.cards.Last(slot)
	if write.WantRecords {
		result.Record = e.withoutUsers(stored)
	}
}

// store saves the scratch item and queues its card. It returns the encoded record. See record.AppendUpdate for former.
func (s *Items) store(slot place.Slot, k key, former *record.Record) []byte {
	item, encoded := &s.scratch.item, s.scratch.encode()
	s.card = record.AppendUpdate(s.card[:0], k.Number, k.Text, former, item, encoded)
	s.cards.Add(slot, place.Stripe(k.Number, item.Ordinal>>s.stripeBits), s.card)
	return s.records.Set(slot, k, encoded)
}

func (s *Items) findReceipt(slot place.Slot, write *wire.WriteItems, edit *wire.Edit) *wire.EditResult {
	switch {
	case write.Claim != nil:
		return s.keyed.Find(slot, write.Claim, edit.Position)
	case write.Request != nil:
		return s.recent.Find(slot, write, edit.Position)
	}
	return nil
}

func (s *Items) keepReceipt(slot place.Slot, write *wire.WriteItems, edit *wire.Edit, result *wire.EditResult) {
	switch {
	case write.Claim != nil:
		s.keyed.Keep(slot, write.Claim, edit.Position, result)
	case write.Request != nil:
		s.recent.Keep(slot, write, edit.Position, result)
	}
}

// editor holds an item while it is edited, and reuses its buffers for the next.
type editor struct {
	item, former record.Record
	buffer       []byte
}

// edit applies an edit to a stored record, and reports whether that changed it.
func (e *editor) edit(stored []byte, write *wire.WriteItems, edit *wire.Edit) (result *wire.EditResult, changed bool) {
	if edit.Verdict != nil {
		return &wire.EditResult{Outcome: edit.Verdict.Outcome, Found: edit.Verdict.Found}, false
	}
	rows.Must(e.item.Decode(stored))
	spare := e.former.Tags[:0]
	e.former = e.item
	e.former.Tags = slices.Insert(spare, 0, e.item.Tags...)
	outcome, found := applyEdit(&e.item, edit, record.Stamp{User: write.User, AtUnixMs: write.NowUnixMs})
	result = &wire.EditResult{Outcome: outcome, Found: found}
	switch {
	case outcome != wire.EditResult_APPLIED:
		return result, false
	case len(stored) == 0:
		return result, e.item.Exists || e.item.SourceVersion != 0
	default:
		return result, !bytes.Equal(e.encode(), stored)
	}
}

func (e *editor) newestTag(stored []byte) (newest uint32) {
	rows.Must(e.item.Decode(stored))
	for _, tag := range e.item.Tags {
		newest = max(newest, tag.Term)
	}
	return newest
}

// withoutUsers returns a record for an answer. None shows who attached a tag, and erasing a user would not reach its receipt.
func (e *editor) withoutUsers(stored []byte) []byte {
	rows.Must(e.item.Decode(stored))
	if !slices.ContainsFunc(e.item.Tags, func(tag record.Tagging) bool { return tag.User != "" }) {
		return stored
	}
	for i := range e.item.Tags {
		e.item.Tags[i].User = ""
	}
	return bytes.Clone(e.encode())
}

func (e *editor) encode() []byte {
	e.buffer = e.item.Append(e.buffer[:0])
	return e.buffer
}
