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
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/watermark"
)

// blocksAtOnce is how many blocks of an import are on their way.
const blocksAtOnce = 3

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
			for _, earlier := range begun {
				next.ahead = append(next.ahead, earlier.loads)
			}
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

func interrupted(code problem.Code, cause error, summary *api.ImportSummary) error {
	if summary.Items > 0 && code != problem.InvalidRequest {
		code = problem.OutcomeUnknown
	}
	return problem.New(code, "the import stopped after %d rows, and is safe to run again: %v", summary.Items, cause)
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

// CheckRow returns the tags that Import would attach for a row, or why it would refuse
// the row. It needs no cluster, and so cannot count the tags that the item already has.
func CheckRow(row jsonl.Row) ([]tagname.Name, error) {
	c := parseRow(row)
	return c.add, c.invalid
}
