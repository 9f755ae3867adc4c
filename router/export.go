package router

import (
	"cmp"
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

// cardsPerBatch is how many whole cards are read at a time. It is small because a card can take 300 KiB.
const cardsPerBatch = 128

// Export writes the namespace's items as JSON Lines, oldest first. It holds every
// write acknowledged before it began, and each item at one version.
func (r *Router) Export(ctx context.Context, caller Caller, output io.Writer) error {
	s, err := r.scanAll(ctx, caller)
	if s == nil {
		return explain(err)
	}
	rows := jsonl.NewWriter(output)
	if err := s.eachBatch(ctx, 0, func(cards [][]byte, _ uint32) error { return s.exportCards(ctx, rows, cards) }); err != nil {
		return explain(err)
	}
	// Deleting the namespace takes cards away, which would pass for its end.
	_, err = step(ctx, func(ctx context.Context) (any, error) { return nil, r.checkNamespace(ctx, caller, s.namespace) })
	return explain(cmp.Or(err, rows.Flush()))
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

// eachBatch passes on the whole cards of a scan of one term, oldest first, from after
// an ordinal. With each batch comes the last ordinal that it covers.
func (s *scan) eachBatch(ctx context.Context, after uint32, use func(cards [][]byte, last uint32) error) error {
	items := s.homes.Items(s.expr.Term).Iterator()
	for items.AdvanceIfNeeded(after + 1); items.HasNext() && ctx.Err() == nil; {
		ordinals := make([]uint32, 0, cardsPerBatch)
		for items.HasNext() && len(ordinals) < cardsPerBatch {
			ordinals = append(ordinals, items.Next())
		}
		slices.Reverse(ordinals)
		cards, err := step(ctx, func(ctx context.Context) ([][]byte, error) { return s.checkCards(ctx, ordinals, true) })
		if slices.Reverse(cards); err == nil {
			err = use(cards, ordinals[0])
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *scan) exportCards(ctx context.Context, rows *jsonl.Writer, cards [][]byte) error {
	step, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	var lines []jsonl.Row
	for _, card := range cards {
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
