package router

import (
	"cmp"
	"context"
	"errors"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/router/watermark"
)

// An import is written in blocks of this many rows, or about this many bytes.
const (
	blockRows  = 8192
	blockBytes = 2 << 20
)

var errCrowded = errors.New("an item may pass the limit on tags")

// block is consecutive rows of an import.
type block struct {
	changes []*change
	lines   []int64
	// loads has one for each row, and never changes. ahead has those of the earlier blocks that may be unwritten.
	loads []load
	ahead [][]load
	// err is what ended the input after these rows: io.EOF, or a failed read.
	err error

	resolved, written chan struct{}
	// The outcome of the write.
	failure error
	token   watermark.Token
}

// load is how many tags a row adds to an item, at most.
type load struct {
	id   string
	tags int
}

func readBlock(rows *jsonl.Reader) *block {
	b := &block{
		changes: make([]*change, 0, blockRows), lines: make([]int64, 0, blockRows), loads: make([]load, 0, blockRows),
		resolved: make(chan struct{}), written: make(chan struct{}),
	}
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
		b.loads = append(b.loads, load{c.edit.Id, len(c.add)})
		b.changes, b.lines = append(b.changes, c), append(b.lines, rows.Line())
	}
	return b
}

func lastOf[T any](list []*T) *T {
	if len(list) == 0 {
		return nil
	}
	return list[len(list)-1]
}

// write resolves the block's names after those of the block before, so that a tag has its first spelling,
// and commits after it, so that items are in order. If that one fails, so does this.
//
// A refused row must create no tag, and a trial sees only what is stored. So a row that
// earlier ones may have left no room for is resolved only once they are written.
func (b *block) write(ctx context.Context, w writer, before *block) {
	defer close(b.written)
	if before != nil {
		<-before.resolved
	}
	var crowded map[*change]bool
	w.beforeCreating = func(ctx context.Context, needy []*change) (err error) {
		if crowded, err = b.findCrowded(ctx, &w, needy); len(crowded) > 0 {
			return errCrowded
		}
		return err
	}
	resolving, cancel := context.WithTimeout(ctx, limits.RetryWindow)
	err := w.prepare(resolving, b.changes)
	cancel()
	if w.beforeCreating = nil; len(crowded) > 0 {
		defer close(b.resolved)
	} else {
		b.failure = err
		close(b.resolved)
	}
	if before != nil {
		<-before.written
		b.failure = cmp.Or(before.failure, b.failure)
	}
	for start, end := 0, 0; end < len(b.changes) && b.failure == nil; {
		if end++; end == len(b.changes) || len(crowded) > 0 && crowded[b.changes[end]] {
			b.failure, start = w.write(ctx, b.changes[start:end]), end
		}
	}
	b.token = w.token
}

// findCrowded returns those of the needy rows whose item has other unwritten rows, and could pass the limit with them.
func (b *block) findCrowded(ctx context.Context, w *writer, needy []*change) (map[*change]bool, error) {
	type total struct{ rows, tags int }
	totals, places := make([]total, len(needy)), make(map[string]int, len(needy))
	for i, c := range needy {
		places[c.edit.Id] = i
	}
	var repeated []string
	for _, loads := range append(b.ahead, b.loads) {
		for _, row := range loads {
			if i, wanted := places[row.id]; wanted {
				if totals[i] = (total{totals[i].rows + 1, totals[i].tags + row.tags}); totals[i].rows == 2 {
					repeated = append(repeated, row.id)
				}
			}
		}
	}
	if len(repeated) == 0 {
		return nil, nil
	}
	records, err := w.readRecords(ctx, w.caller, repeated)
	if err != nil {
		return nil, err
	}
	var stored record.Record
	for i, id := range repeated {
		if err := stored.Decode(records[i]); err != nil {
			return nil, err
		}
		totals[places[id]].tags += len(stored.Tags)
	}
	crowded := map[*change]bool{}
	for _, c := range needy {
		if totals[places[c.edit.Id]].tags > limits.TagsPerItem {
			crowded[c] = true
		}
	}
	return crowded, nil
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
