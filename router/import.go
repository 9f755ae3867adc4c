package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// An import is written in blocks of this many rows, or about this many bytes.
const (
	blockRows  = 4096
	blockBytes = 2 << 20
)

// block is consecutive rows of an import.
type block struct {
	changes []*change
	lines   []int64
	// err is what ended the input after these rows: io.EOF, or a failed read.
	err error
}

// Import reads JSON Lines, creates the new items in file order, and adds to each
// item's tags, so running it again changes nothing. It skips and lists bad rows.
func (r *Router) Import(ctx context.Context, caller Caller, input io.Reader) (*api.ImportSummary, error) {
	// An import is safe to repeat as it is, and each block needs a request id of its own.
	caller.IdempotencyKey, caller.Request = "", nil
	if err := checkWriter(caller); err != nil {
		return nil, err
	}
	setup, cancel := context.WithTimeout(ctx, limits.DefaultDeadline)
	defer cancel()
	w, err := r.newWriter(setup, caller, nil)
	if err != nil {
		return nil, err
	}
	w.exempt = true
	summary, rows := &api.ImportSummary{}, jsonl.NewReader(input)
	for current := readBlock(rows); ; {
		// Blocks are written in turn, which keeps the order. The next is parsed meanwhile.
		written := make(chan error, 1)
		go func() { written <- w.write(ctx, current.changes) }()
		var next *block
		if current.err == nil {
			next = readBlock(rows)
		}
		if err := <-written; err != nil {
			return nil, interrupted(problem.From(err).Code, err, summary)
		}
		current.addTo(summary)
		if errors.Is(current.err, io.EOF) {
			summary.Token = w.encodeToken()
			return summary, nil
		}
		if current.err != nil {
			return nil, interrupted(problem.InvalidRequest, current.err, summary)
		}
		current = next
	}
}

func interrupted(code problem.Code, cause error, summary *api.ImportSummary) error {
	if summary.Items > 0 && code != problem.InvalidRequest {
		code = problem.OutcomeUnknown
	}
	return problem.New(code, "the import stopped after %d rows, and is safe to run again: %v", summary.Items, cause)
}

func readBlock(rows *jsonl.Reader) *block {
	b := &block{}
	for bytes := 0; len(b.changes) < blockRows && bytes < blockBytes; {
		row, err := rows.Read()
		var c *change
		if _, badLine := errors.AsType[*problem.Error](err); badLine {
			c = &change{invalid: err}
		} else if b.err = err; err != nil {
			break
		} else {
			c = parseRow(row)
			bytes += c.edit.SizeVT()
			for _, name := range c.add {
				bytes += len(name.Key)
			}
		}
		b.changes, b.lines = append(b.changes, c), append(b.lines, rows.Line())
	}
	return b
}

func parseRow(row jsonl.Row) *change {
	write := api.ItemWrite{
		ContentId: row.ContentID, Create: true, Service: row.Service, Scope: row.Scope, Snippet: row.Snippet,
		Add: make([]string, len(row.Tags)),
	}
	for i, tag := range row.Tags {
		write.Add[i] = tag.Name
	}
	c := parseChange(&write)
	c.edit.Imported = true
	if !slices.ContainsFunc(row.Tags, func(tag jsonl.Tagging) bool { return tag.User != "" || !tag.At.IsZero() }) {
		return c
	}
	for _, tag := range row.Tags {
		stamp := &wire.Edit_Stamp{User: tag.User}
		if !tag.At.IsZero() {
			stamp.AtUnixMs = tag.At.UnixMilli()
		}
		c.edit.Stamps = append(c.edit.Stamps, stamp)
		c.invalid = cmp.Or(c.invalid, checkText("a tagging's user", tag.User, limits.LabelBytes))
	}
	return c
}

func (b *block) addTo(summary *api.ImportSummary) {
	for i, c := range b.changes {
		err := c.refusal()
		if err == nil {
			summary.Items++
			summary.Taggings += int64(len(c.add))
		} else if summary.Failed++; len(summary.BadLines) < limits.BadLinesListed {
			summary.BadLines = append(summary.BadLines, &api.ImportSummary_BadLine{Line: b.lines[i], Error: problem.From(err).Message()})
		}
	}
}
