package router

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/sheet"
	"github.com/tagshard/tagshard/internal/wire"
)

// cardsPerBatch is how many whole cards are read at a time. It is small because a card can take 300 KiB.
const cardsPerBatch = 128

// The formats of an export.
const (
	FormatJSONLines = "jsonl"
	FormatCSV       = "csv"
)

// rowWriter encodes an export.
type rowWriter interface {
	Write(jsonl.Row) error
	Flush() error
}

// Export writes all of the namespace's items as JSON Lines.
func (r *Router) Export(ctx context.Context, caller Caller, output io.Writer) error {
	return r.ExportMatches(ctx, caller, nil, FormatJSONLines, output)
}

// ExportMatches writes the items that a search matches, oldest first; a nil search matches all.
// It holds every write acknowledged before it began, and each item at one version.
func (r *Router) ExportMatches(ctx context.Context, caller Caller, search *api.Search, format string, output io.Writer) error {
	var rows rowWriter
	switch format {
	case FormatJSONLines, "":
		rows = jsonl.NewWriter(output)
	case FormatCSV:
		rows = sheet.NewWriter(output)
	default:
		return problem.New(problem.InvalidRequest, "the format %s is not supported; use jsonl or csv", excerpt.Quote(format))
	}
	if err := r.export(ctx, caller, cmp.Or(search, &api.Search{}), rows); err != nil {
		return explain(err)
	}
	return explain(rows.Flush())
}

func (r *Router) export(ctx context.Context, caller Caller, search *api.Search, rows rowWriter) error {
	s, err := step(ctx, func(ctx context.Context) (*scan, error) { return r.scanMatches(ctx, caller, search) })
	if s == nil || err != nil {
		return err
	}
	if err := s.eachBatch(ctx, 0, func(cards [][]byte, _ uint32) error { return s.exportCards(ctx, rows, cards) }); err != nil {
		return err
	}
	_, err = step(ctx, func(ctx context.Context) (any, error) { return nil, s.checkUnchanged(ctx, caller, search) })
	return err
}

// scanMatches begins a strong scan. It returns nil if nothing can match.
func (r *Router) scanMatches(ctx context.Context, caller Caller, search *api.Search) (*scan, error) {
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, err
	}
	p, err := r.makePlan(ctx, namespace, search)
	if err != nil || match.IsNothing(p.expr) {
		return nil, err
	}
	x, err := r.openIndex(ctx, caller, namespace, &api.Freshness{Strong: true})
	if err != nil {
		return nil, err
	}
	return x.beginScan(ctx, p.expr)
}

// checkUnchanged fails an export that may have missed items. Deleting the namespace takes cards
// away, which would pass for its end, and a merge moves items to a term that the scan does not know.
func (s *scan) checkUnchanged(ctx context.Context, caller Caller, search *api.Search) error {
	if err := s.checkNamespace(ctx, caller, s.namespace); err != nil {
		return err
	}
	later, err := s.makePlan(ctx, s.namespace, search)
	if err == nil && !slices.Equal(match.AppendTerms(nil, later.expr), match.AppendTerms(nil, s.expr)) {
		return problem.New(problem.Unavailable, "tags that the query names changed during the export; run it again")
	}
	return err
}

// eachBatch passes on the whole cards of a scan's matches, oldest first, from after
// an ordinal. With each batch comes the last ordinal that it covers.
func (s *scan) eachBatch(ctx context.Context, after uint32, use func(cards [][]byte, last uint32) error) error {
	candidates, err := step(ctx, func(ctx context.Context) (*wire.Home, error) {
		candidates, _, err := s.candidates(ctx)
		return candidates, err
	})
	if err != nil {
		return err
	}
	items := candidates.Items().Iterator()
	for items.AdvanceIfNeeded(after + 1); items.HasNext() && ctx.Err() == nil; {
		ordinals := make([]uint32, 0, cardsPerBatch)
		for items.HasNext() && len(ordinals) < cardsPerBatch {
			ordinals = append(ordinals, items.Next())
		}
		cards, err := step(ctx, func(ctx context.Context) ([][]byte, error) { return s.wholeCards(ctx, ordinals) })
		if err == nil {
			err = use(cards, ordinals[len(ordinals)-1])
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *scan) exportCards(ctx context.Context, rows rowWriter, cards [][]byte) error {
	step, cancel := context.WithTimeout(ctx, limits.IndexLag)
	defer cancel()
	var stored record.Record
	lines := make([]jsonl.Row, 0, len(cards))
	for _, card := range cards {
		item, err := s.describeCard(step, card, &stored)
		if err != nil {
			return err
		}
		lines = append(lines, rowOf(item, &stored))
	}
	// Written only now, so that a slow reader does not use up the step's time.
	for _, line := range lines {
		if err := rows.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (r *Router) describeCard(ctx context.Context, card []byte, stored *record.Record) (*api.Item, error) {
	id, encoded, err := record.SplitCard(card)
	if err != nil {
		return nil, err
	}
	return r.describe(ctx, id, encoded, stored)
}

func rowOf(item *api.Item, stored *record.Record) jsonl.Row {
	present := func(text *string) *string {
		if *text == "" {
			return nil
		}
		return text
	}
	row := jsonl.Row{
		ContentID: item.ContentId, Service: present(&item.Service), Scope: present(&item.Scope), Snippet: present(&item.Snippet),
		Tags: api.UnpackTags(item, func(_, name string) jsonl.Tagging { return jsonl.Tagging{Name: name} }),
	}
	for i, tag := range stored.Tags {
		if row.Tags[i].User = tag.User; tag.AtUnixMs != 0 {
			row.Tags[i].At = time.UnixMilli(tag.AtUnixMs).UTC()
		}
	}
	return row
}
