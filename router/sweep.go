package router

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// jobItems is how many items a job handles at a time. It is small, so that other writes share the log.
const jobItems = 128

// restFactor is how much longer a job rests than it waited for a full batch. Serving comes first,
// and most of a batch's cost comes later, in the relay.
const restFactor = 2

// restAfterChange slows a job while tags are being changed. Those changes then wait for
// none of its work, and items are not rewritten to a tag that is about to be merged in turn.
const restAfterChange = 250 * time.Millisecond

// sweep rewrites every item that holds a merged or deleted tag. Once the slots are
// fenced no write can add the tag, so the flushed index lists all that have it.
func (run *jobRun) sweep(ctx context.Context) error {
	s, total, err := run.scanTerm(ctx, run.job.Term)
	if err != nil {
		return err
	}
	for newest, done := uint32(math.MaxUint32), 0; ; {
		cards, err := step(ctx, func(ctx context.Context) ([][]byte, error) { return s.newestCards(ctx, newest, jobItems) })
		if err != nil || len(cards) == 0 {
			return err
		}
		newest, done = record.OrdinalOf(cards[len(cards)-1])-1, done+len(cards)
		if err := run.editCards(ctx, cards, func(*record.Card, *wire.Edit) bool { return true }); err != nil {
			return err
		}
		if err := run.report(ctx, 0, float64(done)/float64(total.Count)); err != nil {
			return err
		}
	}
}

// eraseUser reads every card, oldest first. Its cursor is the last ordinal done.
func (run *jobRun) eraseUser(ctx context.Context) error {
	s, all, err := run.scanTerm(ctx, record.AllTerm(run.job.Namespace))
	if err != nil {
		return err
	}
	theirs := func(card *record.Card, edit *wire.Edit) bool {
		edit.EraseUser, edit.RemoveTheirs = run.job.User, run.job.RemoveTaggings
		return slices.ContainsFunc(card.Tags, func(tag record.Tagging) bool { return tag.User == run.job.User })
	}
	err = s.eachBatch(ctx, uint32(run.job.Cursor), func(cards [][]byte, last uint32) error {
		if err := run.editCards(ctx, cards, theirs); err != nil {
			return err
		}
		return run.report(ctx, uint64(last), float64(last)/float64(all.Newest))
	})
	if err != nil {
		return err
	}
	return run.cleanTerms(ctx)
}

// deleteNamespace purges the items, slot by slot, and the relay carries that to the index. Its cursor is the next slot.
func (run *jobRun) deleteNamespace(ctx context.Context) error {
	for slot := run.job.Cursor; slot < place.Slots; {
		var changes []*change
		list := &wire.ListItems{Slot: uint32(slot), Namespace: run.job.Namespace, Limit: 4 * jobItems}
		reply, err := step(ctx, func(ctx context.Context) (*wire.Reply, error) {
			return run.cluster.CallSlot(ctx, place.Slot(slot), func(group uint32) *wire.Request {
				return &wire.Request{Group: group, Op: &wire.Request_ListItems{ListItems: list}}
			})
		})
		for _, id := range reply.GetRows() {
			changes = append(changes, &change{edit: wire.Edit{Id: string(id), Purge: true}})
		}
		if err == nil {
			err = run.write(ctx, changes)
		}
		if err != nil {
			return err
		}
		if len(changes) < int(list.Limit) {
			slot++
		}
		if err := run.report(ctx, slot, float64(slot)/place.Slots); err != nil {
			return err
		}
	}
	return run.cleanTerms(ctx)
}

// fence waits until every router knows of the job's change, then shuts out the
// writes that were resolved before it and are still on their way.
func (run *jobRun) fence(ctx context.Context) error {
	_, err := step(ctx, func(ctx context.Context) (any, error) {
		if err := dictionary.AwaitRouters(ctx, run.cluster, run.job.Version); err != nil {
			return nil, err
		}
		return nil, dictionary.Fence(ctx, run.cluster, run.job.Version)
	})
	return err
}

// scanTerm begins a strong scan of a term's items, and returns its home.
func (run *jobRun) scanTerm(ctx context.Context, term uint32) (*scan, *wire.Home, error) {
	x, err := run.freshIndex(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := step(ctx, func(ctx context.Context) (*scan, error) { return x.beginScan(ctx, match.Term(term)) })
	if err != nil {
		return nil, nil, err
	}
	return s, s.homes.of(term), nil
}

// editCards writes an edit to the item of each card for which prepare says so.
func (run *jobRun) editCards(ctx context.Context, cards [][]byte, prepare func(*record.Card, *wire.Edit) bool) error {
	var changes []*change
	var card record.Card
	for _, encoded := range cards {
		if err := card.Decode(encoded); err != nil {
			return err
		}
		if c := (&change{edit: wire.Edit{Id: card.ID}}); prepare(&card, &c.edit) {
			changes = append(changes, c)
		}
	}
	return run.write(ctx, changes)
}

func (run *jobRun) write(ctx context.Context, changes []*change) error {
	if len(changes) == 0 {
		return nil
	}
	began, w := time.Now(), &writer{Router: run.Router, namespace: run.job.Namespace, job: run.job}
	if err := w.write(ctx, changes); err != nil || len(changes) < jobItems {
		return err
	}
	rest := min(restFactor*time.Since(began), time.Second)
	if run.version != 0 && run.version != w.version {
		rest = max(rest, restAfterChange)
	}
	run.version = w.version
	return event.Sleep(ctx, rest)
}

func (run *jobRun) cleanTerms(ctx context.Context) error {
	for {
		reply, err := run.call(ctx, wire.Propose(place.Catalog, &wire.Command_CleanTerms{CleanTerms: &wire.CleanTerms{Job: run.job.Id}}))
		if err == nil && reply.Number == 0 {
			_, err = step(ctx, func(ctx context.Context) (any, error) {
				return nil, dictionary.AwaitRouters(ctx, run.cluster, reply.DictionaryVersion)
			})
			return err
		}
		if err != nil {
			return err
		}
	}
}
