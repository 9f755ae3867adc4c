package router

import (
	"context"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// exportBits sets how many ordinals an export reads at a time. It is small because a card can take 300 KiB.
const exportBits = 7

// Export writes the namespace's items as JSON Lines, oldest first. It holds every
// write acknowledged before it began, and each item at one version.
func (r *Router) Export(ctx context.Context, caller Caller, output io.Writer) error {
	s, err := r.scanAll(ctx, caller)
	if s == nil {
		return explain(err)
	}
	items, rows := s.homes.Items(s.expr.Term), jsonl.NewWriter(output)
	window := uint32(1)<<min(exportBits, s.stripeBits) - 1
	for next := items.NextValue(0); next >= 0; {
		oldest, newest := uint32(next), uint32(next)|window
		if err := s.exportRange(ctx, rows, oldest, newest); err != nil {
			return explain(err)
		}
		if newest == math.MaxUint32 {
			break
		}
		next = items.NextValue(newest + 1)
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

func (s *scan) exportRange(ctx context.Context, rows *jsonl.Writer, oldest, newest uint32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	cards, err := s.readCards(step, []uint32{oldest >> s.stripeBits}, func() *wire.SearchStripes {
		return &wire.SearchStripes{Oldest: oldest, Newest: newest, Limit: newest - oldest + 1, WithTags: true}
	})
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
