package faults

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

// ledger is a stream of new items, each written once, so that it is plain what must remain.
// An item has two tags: the ledger's name, and its own id. That one is new, so the write needs the catalog.
type ledger struct {
	name   string
	issued atomic.Int64
	latest atomic.Pointer[creation] // acknowledged

	mu        sync.Mutex
	creations []creation
}

type creation struct {
	id      string
	outcome history.Outcome
	token   string
}

func (l *ledger) tags(id string) []string { return []string{l.name, id} }

// create's condition would fail if the write were ever applied a second time.
func (l *ledger) create(ctx context.Context, c *client.Client) error {
	id := fmt.Sprintf("%s-new%d", l.name, l.issued.Add(1))
	written, err := c.Attach(ctx, id, l.tags(id), client.IfVersion(0))
	made := creation{id, history.OutcomeOf(err), written.Token}
	if err == nil {
		l.latest.Store(&made)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.creations = append(l.creations, made)
	return err
}

// searcher looks for the item that any caller created last, with its token and strongly by turns.
func (l *ledger) searcher() call {
	strong := false
	return func(ctx context.Context, c *client.Client) error {
		made := l.latest.Load()
		if made == nil {
			return nil
		}
		strong = !strong
		query, kind := client.Query{All: l.tags(made.id), Strong: true}, "strong"
		if !strong {
			query.Strong, query.Token, kind = false, made.token, "token"
		}
		page, err := c.Search(ctx, query)
		if err == nil && (len(page.Items) != 1 || page.Items[0].ID != made.id) {
			return fmt.Errorf("a %s search for %s, which was acknowledged before it, found %v", kind, made.id, page.Items)
		}
		return err
	}
}

// audit compares the records and the index with what the creators, which have stopped, were told.
func (l *ledger) audit(ctx context.Context, c *client.Client) error {
	indexed := map[string]bool{}
	for hit, err := range c.SearchAll(ctx, client.Query{All: []string{l.name}, Strong: true}) {
		if err != nil {
			return fmt.Errorf("search for the items of %s: %w", l.name, err)
		}
		indexed[hit.ID] = true
	}
	for part := range slices.Chunk(l.creations, limits.ItemsPerBatch) {
		ids := make([]string, len(part))
		for i, made := range part {
			ids[i] = made.id
		}
		items, err := c.Items(ctx, ids)
		if err != nil {
			return fmt.Errorf("read the items of %s: %w", l.name, err)
		}
		for i, made := range part {
			if !l.explains(made.outcome, items[i], indexed[made.id]) {
				return fmt.Errorf("the outcome of creating %s was %q, but it is now %+v (found by a strong search: %t)",
					made.id, made.outcome, items[i], indexed[made.id])
			}
		}
	}
	return nil
}

func (l *ledger) explains(outcome history.Outcome, item client.Item, indexed bool) bool {
	absent := item.Version == 0 && !item.Exists && !indexed
	whole := item.Version == 1 && item.Exists &&
		slices.EqualFunc(item.Tags, l.tags(item.ID), func(tag client.TagRef, name string) bool { return tag.Name == name })
	switch outcome {
	case history.OK:
		return whole && indexed
	case history.Unknown:
		return whole || absent // it may have been applied since the search
	default:
		return absent
	}
}
