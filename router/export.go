package router

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
)

// exportCards is how many cards an export reads at a time. It is small because a card can take 300 KiB.
const exportCards = 128

// Export writes the namespace's items as JSON Lines, oldest first. It holds every
// write acknowledged before it began, and each item at one version.
func (r *Router) Export(ctx context.Context, caller Caller, output io.Writer) error {
	s, err := r.scanAll(ctx, caller)
	if s == nil {
		return explain(err)
	}
	items, rows := s.homes.Items(s.expr.Term).ManyIterator(), jsonl.NewWriter(output)
	for {
		ordinals := make([]uint32, exportCards)
		if ordinals = ordinals[:items.NextMany(ordinals)]; len(ordinals) == 0 {
			break
		}
		slices.Reverse(ordinals)
		if err := s.exportItems(ctx, rows, ordinals); err != nil {
			return explain(err)
		}
	}
	return explain(rows.Flush())
}

// scanAll begins a strong scan of all items. It returns nil for an empty namespace.
func (r *Router) scanAll(ctx context.Context, caller Caller) (*scan, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	namespace, err := r.namespace(ctx, caller)
	if namespace == 0 {
		return nil, err
	}
	x, err := r.openIndex(ctx, caller, namespace, &api.Freshness{Strong: true})
	if err != nil {
		return nil, err
	}
	s, err := x.beginScan(ctx, match.Term(record.AllTerm(namespace)))
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scan) exportItems(ctx context.Context, rows *jsonl.Writer, ordinals []uint32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	cards, err := s.checkCards(step, ordinals, true)
	if err != nil {
		return err
	}
	var lines []jsonl.Row
	for _, card := range slices.Backward(cards) {
		item, stored, err := s.describeCard(step, card)
		if err != nil {
			return err
		}
		lines = append(lines, rowOf(item, stored))
	}
	// Written only now, so that a slow reader does not use up the step's time.
	for _, line := range lines {
		if err := rows.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (r *Router) describeCard(ctx context.Context, card []byte) (*api.Item, record.Record, error) {
	id, encoded, err := record.SplitCard(card)
	if err != nil {
		return nil, record.Record{}, err
	}
	return r.describe(ctx, id, encoded)
}

func rowOf(item *api.Item, stored record.Record) jsonl.Row {
	present := func(text *string) *string {
		if *text == "" {
			return nil
		}
		return text
	}
	row := jsonl.Row{
		ContentID: item.ContentId, Service: present(&item.Service), Scope: present(&item.Scope), Snippet: present(&item.Snippet),
		Tags: make([]jsonl.Tagging, len(item.Tags)),
	}
	for i, tag := range stored.Tags {
		row.Tags[i] = jsonl.Tagging{Name: item.Tags[i].Name, User: tag.User}
		if tag.AtUnixMs != 0 {
			row.Tags[i].At = time.UnixMilli(tag.AtUnixMs).UTC()
		}
	}
	return row
}
