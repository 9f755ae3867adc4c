package router

import (
	"context"
	"sync"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// purpose is why edits are sent.
type purpose bool

const (
	// commitEdits leaves pending the changes that need an ordinal.
	commitEdits purpose = false
	// tryEdits stores nothing, and leaves pending the changes that would be applied.
	tryEdits purpose = true
)

// sending is one request with edits. Like a reading, it is reused.
type sending struct {
	request   wire.Request
	command   wire.Command
	write     wire.WriteItems
	commandOp wire.Request_Command
	tryOp     wire.Request_TryItems
}

var sendings = sync.Pool{New: func() any {
	s := new(sending)
	s.command.Op, s.commandOp.Command, s.tryOp.TryItems = &wire.Command_WriteItems{WriteItems: &s.write}, &s.command, &s.write
	return s
}}

func (s *sending) release() {
	clear(s.write.Edits)
	s.write = wire.WriteItems{Edits: s.write.Edits[:0]}
	sendings.Put(s)
}

// send asks each group about its share of the changes, and keeps the results.
func (w *writer) send(ctx context.Context, changes []*change, why purpose) error {
	slotOf := func(i int) place.Slot { return changes[i].slot }
	return w.cluster.Scatter(ctx, cluster.Waiting, len(changes), slotOf, func(group uint32, keys []int) error {
		s, unfinished := sendings.Get().(*sending), wire.EditResult_NEEDS_ORDINAL
		defer s.release()
		s.write = wire.WriteItems{
			Namespace: w.namespace, User: w.caller.User, Request: w.request, Claim: w.claim,
			WantRecords: w.wantRecords, DictionaryVersion: w.version, Edits: s.write.Edits,
		}
		for _, key := range keys {
			s.write.Edits = append(s.write.Edits, &changes[key].edit)
		}
		if s.request.Group, s.request.Op = group, &s.commandOp; why == tryEdits {
			s.request.Op, unfinished = &s.tryOp, wire.EditResult_APPLIED
		}
		reply, err := w.cluster.Call(ctx, &s.request)
		for i, result := range reply.GetEdits() {
			if result.Outcome != unfinished || result.Replayed {
				changes[keys[i]].result = result
			}
		}
		return err
	})
}
