package client

import (
	"context"
	"io"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/problem"
)

// ImportSummary is the result of an import.
type ImportSummary struct {
	// Items counts the lines imported, and Taggings the tags that they listed.
	Items    int64
	Taggings int64
	// Failed counts the lines refused. BadLines lists the first 10,000.
	Failed   int64
	BadLines []BadLine
	// Token makes a search by any client include the import.
	Token string
}

// BadLine is a line of which nothing was imported.
type BadLine struct {
	// Line counts from 1.
	Line int64
	Err  *Error
}

// Import reads JSON Lines from r, creates the items in that order, and adds to
// their tags. Bad lines are no error: the rest are imported, so check
// [ImportSummary.Failed].
//
// It has no default deadline and is not retried, since r cannot be read twice.
// After an error some lines may have been imported; importing them again changes nothing.
func (c *Client) Import(ctx context.Context, r io.Reader) (ImportSummary, error) {
	defer c.session.noteImport()
	chunk := &api.ImportChunk{Namespace: c.settings.namespace, User: c.settings.user}
	result, err := c.upload(ctx, r, chunk, api.TagshardClient.Import, importCutShort)
	if result == nil {
		return ImportSummary{}, err
	}
	m := result.Summary
	badLines := convert(m.GetBadLines(), func(bad *api.ImportSummary_BadLine) BadLine {
		return BadLine{Line: bad.Line, Err: errorFrom(bad.Error)}
	})
	summary := ImportSummary{Items: m.GetItems(), Taggings: m.GetTaggings(), Failed: m.GetFailed(), BadLines: badLines, Token: m.GetToken()}
	return summary, err
}

func importCutShort(cause error) error {
	return newError(problem.OutcomeUnknown, "the import was cut short, and is safe to run again: "+cause.Error(), cause)
}

// Export writes every item to w as JSON Lines, oldest first. It has no default
// deadline and is not retried. After an error, what w received is incomplete.
func (c *Client) Export(ctx context.Context, w io.Writer) error {
	return c.ExportMatches(ctx, w, Query{}, JSONLines)
}

// Format is the file format of an export.
type Format string

// The formats. CSV has one tagging a row, and keeps a spreadsheet from running any cell as a formula.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// ExportMatches is [Client.Export] of the items that match q, each with all its tags.
// It includes every acknowledged write, and ignores q's paging and counting.
func (c *Client) ExportMatches(ctx context.Context, w io.Writer, q Query, format Format) error {
	server, err := c.liveServer(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := server.Export(ctx, &api.ExportRequest{
		Namespace: c.settings.namespace, User: c.settings.user, Search: q.message(), Format: string(format),
	})
	if err != nil {
		return unreachable(streamError(ctx, err, nil))
	}
	_, err = download(ctx, stream, w)
	return err
}

// liveServer returns the server of the call stream, failing over as a call would.
func (c *Client) liveServer(ctx context.Context) (api.TagshardClient, error) {
	if err := c.checkView(); err != nil {
		return nil, err
	}
	for retry := newRetry(ctx); ; {
		conn, err := c.calls.Conn(ctx, retry.deadline())
		if err == nil {
			return api.NewTagshardClient(c.servers[conn.Server()]), nil
		}
		if failure := retry.pause(ctx, unreachable(err)); failure != nil {
			return nil, failure
		}
	}
}
