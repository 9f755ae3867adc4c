// Package receipt makes a retried write apply once. The item's slot keeps the
// result of each edit, no-ops and refusals too, and a retry gets that result.
package receipt

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// silenceMs is how long a silent sender is remembered. The margin over the retry
// window is for clocks that differ between leaders.
var silenceMs = 3 * limits.RetryWindow.Milliseconds()

// Recent holds the receipts for the request ids that the SDK and routers make.
// Each request also says which of its sender's earlier ones are finished, so a
// slot keeps a few receipts a sender, rather than 30 seconds of all writes.
type Recent struct {
	slots *rows.PerSlot[senders]
}

type senders struct {
	byID      map[uint64]*sender
	sweptAtMs int64
}

type sender struct {
	floor     uint64
	heardAtMs int64
	receipts  []receipt // by sequence, then position
}

type receipt struct {
	sequence uint64
	position uint32
	atMs     int64
	result   *wire.EditResult
}

func compareReceipts(a, b receipt) int {
	return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.position, b.position))
}

// NewRecent adds the table to a store.
func NewRecent(store *rows.Store) *Recent {
	return &Recent{rows.NewPerSlot(store, rows.RecentReceipts,
		rows.Format[place.Slot, senders]{Append: appendSenders, Decode: decodeSenders})}
}

// senderOf makes a sender another one in each namespace, so that no id meets another namespace's receipt.
func senderOf(write *wire.WriteItems) uint64 {
	return write.Request.Sender + uint64(write.Namespace)*0x9e3779b97f4a7c15
}

// Find returns the result of an edit that must not be applied again, or nil.
func (r *Recent) Find(slot place.Slot, write *wire.WriteItems, position uint32) *wire.EditResult {
	id, s := write.Request, r.slots.Get(slot).byID[senderOf(write)]
	if s == nil {
		return nil
	}
	if id.Sequence < s.floor {
		return &wire.EditResult{Outcome: wire.EditResult_ABANDONED}
	}
	if i, found := s.find(receipt{sequence: id.Sequence, position: position}); found {
		return s.receipts[i].result
	}
	return nil
}

// Keep remembers the result of an edit.
func (r *Recent) Keep(slot place.Slot, write *wire.WriteItems, position uint32, result *wire.EditResult) {
	id, nowMs, all := write.Request, write.NowUnixMs, r.slots.Edit(slot)
	all.sweep(nowMs)
	s := all.byID[senderOf(write)]
	if s == nil {
		s = &sender{}
		all.byID[senderOf(write)] = s
	}
	s.heardAtMs = nowMs
	s.raiseFloor(id.Floor)
	kept := receipt{id.Sequence, position, nowMs, result}
	i, _ := s.find(kept)
	s.receipts = slices.Insert(s.receipts, i, kept)
}

func (s *sender) find(wanted receipt) (int, bool) {
	if count := len(s.receipts); count == 0 || compareReceipts(s.receipts[count-1], wanted) < 0 { // as with most
		return count, false
	}
	return slices.BinarySearchFunc(s.receipts, wanted, compareReceipts)
}

func (s *sender) raiseFloor(floor uint64) {
	if floor > s.floor {
		s.floor = floor
		finished, _ := s.find(receipt{sequence: floor})
		s.receipts = slices.Delete(s.receipts, 0, finished)
	}
}

// sweep forgets silent senders, and the old receipts of those that never raise their floor, a few times in each period of silence.
func (all *senders) sweep(nowMs int64) {
	if all.byID == nil {
		all.byID = map[uint64]*sender{}
	}
	if since := nowMs - all.sweptAtMs; max(since, -since) > silenceMs/8 {
		all.sweptAtMs = nowMs
		maps.DeleteFunc(all.byID, func(_ uint64, s *sender) bool { return nowMs-s.heardAtMs > silenceMs })
		for _, s := range all.byID {
			floor := s.floor
			for _, r := range s.receipts {
				if nowMs-r.atMs > silenceMs {
					floor = r.sequence + 1
				}
			}
			s.raiseFloor(floor)
		}
	}
}

func appendSenders(dst []byte, all *senders) []byte {
	dst = binary.AppendVarint(dst, all.sweptAtMs)
	for _, id := range slices.Sorted(maps.Keys(all.byID)) {
		s := all.byID[id]
		dst = binary.AppendUvarint(dst, id)
		dst = binary.AppendUvarint(dst, s.floor)
		dst = binary.AppendVarint(dst, s.heardAtMs)
		dst = binary.AppendUvarint(dst, uint64(len(s.receipts)))
		for _, r := range s.receipts {
			dst = binary.AppendUvarint(dst, r.sequence)
			dst = binary.AppendUvarint(dst, uint64(r.position))
			dst = appendResult(binary.AppendVarint(dst, r.atMs), r.result)
		}
	}
	return dst
}

func decodeSenders(data []byte) (senders, error) {
	in := codec.NewReader(data)
	all := senders{sweptAtMs: in.Varint(), byID: map[uint64]*sender{}}
	for in.More() {
		id, s := in.Uvarint(), &sender{floor: in.Uvarint(), heardAtMs: in.Varint()}
		for count := in.Uvarint(); count > 0 && in.Err() == nil; count-- {
			s.receipts = append(s.receipts, receipt{in.Uvarint(), uint32(in.Uvarint()), in.Varint(), readResult(&in)})
		}
		all.byID[id] = s
	}
	return all, in.Err()
}

func appendResult(dst []byte, result *wire.EditResult) []byte {
	dst = binary.AppendUvarint(dst, uint64(result.Outcome))
	dst = binary.AppendUvarint(dst, result.Found)
	dst = binary.AppendUvarint(dst, result.Sequence)
	return codec.AppendBytes(dst, result.Record)
}

func readResult(in *codec.Reader) *wire.EditResult {
	return &wire.EditResult{
		Outcome: wire.EditResult_Outcome(in.Uvarint()), Found: in.Uvarint(), Sequence: in.Uvarint(), Record: in.Bytes(),
	}
}
