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
	"github.com/tagshard/tagshard/router/watermark"
)

// An import is written in blocks of this many rows, or about this many bytes.
const (
	blockRows    = 8192
	blockBytes   = 2 << 20
	blocksAtOnce = 3
)

// block is consecutive rows of an import.
type block struct {
	changes []*change
	lines   []int64
	// err is what ended the input after these rows: io.EOF, or a failed read.
	err error

	resolved, written chan struct{}
	// The outcome of the write.
	failure error
	token   watermark.Token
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
	// While one block is committed, the names of the next are resolved, and a third is parsed.
	var begun []*block
	var token watermark.Token
	for more := true; ; begun = begun[1:] {
		for ; more && len(begun) < blocksAtOnce; more = begun[len(begun)-1].err == nil {
			next := readBlock(rows)
			go next.write(ctx, *w, lastOf(begun))
			begun = append(begun, next)
		}
		b := begun[0]
		if <-b.written; b.failure != nil {
			<-lastOf(begun).written
			return nil, interrupted(problem.From(b.failure).Code, b.failure, summary)
		}
		token.Include(&b.token)
		if b.addTo(summary); errors.Is(b.err, io.EOF) {
			summary.Token = token.Encode(r.cluster.Known().GetCluster())
			return summary, nil
		} else if b.err != nil {
			return nil, interrupted(problem.InvalidRequest, b.err, summary)
		}
	}
}

func lastOf(blocks []*block) *block {
	if len(blocks) == 0 {
		return nil
	}
	return blocks[len(blocks)-1]
}

// write resolves the block's names after those of the block before, so that a tag has its first spelling,
// and commits after it, so that items are in order. If that one fails, so does this. A row that is
// refused only because of that block, or that follows a failure, may therefore have created its tags.
func (b *block) write(ctx context.Context, w writer, before *block) {
	defer close(b.written)
	if before != nil {
		<-before.resolved
	}
	resolving, cancel := context.WithTimeout(ctx, limits.RetryWindow)
	b.failure = explain(w.prepare(resolving, b.changes))
	cancel()
	if close(b.resolved); before != nil {
		<-before.written
		b.failure = cmp.Or(before.failure, b.failure)
	}
	if b.failure == nil {
		b.failure = w.write(ctx, b.changes)
		b.token = w.token
	}
}

func interrupted(code problem.Code, cause error, summary *api.ImportSummary) error {
	if summary.Items > 0 && code != problem.InvalidRequest {
		code = problem.OutcomeUnknown
	}
	return problem.New(code, "the import stopped after %d rows, and is safe to run again: %v", summary.Items, cause)
}

func readBlock(rows *jsonl.Reader) *block {
	b := &block{changes: make([]*change, 0, blockRows), lines: make([]int64, 0, blockRows), resolved: make(chan struct{}), written: make(chan struct{})}
	var row jsonl.Row
	for bytes := 0; len(b.changes) < blockRows && bytes < blockBytes; {
		err := rows.ReadInto(&row)
		var c *change
		if _, badLine := errors.AsType[*problem.Error](err); badLine {
			c = &change{invalid: err}
		} else if b.err = err; err != nil {
			break
		} else {
			c = parseRow(row)
			bytes += c.bytes()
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
		Add: make([]string, 0, len(row.Tags)),
	}
	for _, tag := range row.Tags {
		write.Add = append(write.Add, tag.Name)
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

// addTo uses the block up.
func (b *block) addTo(summary *api.ImportSummary) {
	for i, c := range b.changes {
		err := c.refusal()
		if err == nil {
			summary.Items++
			summary.Taggings += int64(len(c.add))
		} else if summary.Failed++; len(summary.BadLines) < limits.BadLinesListed {
			summary.BadLines = append(summary.BadLines, &api.ImportSummary_BadLine{Line: b.lines[i], Error: problem.From(err).Message()})
		}
		c.release()
	}
}
