package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/cmd/tagshard/source"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/sheet"
	"github.com/tagshard/tagshard/internal/timetext"
)

const exampleLine = `{"content_id": "PROJ-1", "service": "jira", "snippet": "Login fails", "tags": ["bug", "backend"]}`

var columnContents = map[sheet.Role]string{
	sheet.ID:      "the item's id",
	sheet.Tags:    "the tags",
	sheet.Snippet: "the item's snippet, or none",
	sheet.Service: "the item's service, or none",
	sheet.Scope:   "the item's scope, or none",
	sheet.User:    "who attached the tags, or none",
	sheet.Time:    "when the tags were attached, or none",
}

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Load items from a CSV, TSV or JSON Lines file",
		Long: `Load items from a CSV, TSV or JSON Lines file, which may be gzipped, or from standard input if FILE is -.

A table has a header, and one item or one tagging a row. Usual headings, such as id, key, tags,
labels, title, user and timestamp, need no flag. In JSON Lines each line is an item:

  ` + exampleLine + `

Items are created in file order and their tags are added to, so importing a file twice
changes nothing. Bad lines are listed, the rest are imported, and the exit status is 1.`,
		Example: `  tagshard import jira.csv --dry-run
  tagshard import jira.csv
  tagshard import films.tsv.gz --id-column imdb --tags-column genres --separator '|'
  tagshard import old.csv --encoding windows-1252
  tagshard import - --namespace archive < items.jsonl`,
		GroupID: groupData,
		Args:    expect(1, 1, "one file, or - for standard input"),
	}
	flags, options := cmd.Flags(), sheet.Options{Columns: map[sheet.Role]string{}}
	for _, role := range sheet.Roles {
		flags.Func(string(role)+"-column", "the `HEADING` of the column that holds "+columnContents[role], func(heading string) error {
			options.Columns[role] = heading
			return nil
		})
	}
	flags.StringVar(&options.Separator, "separator", "", "the `TEXT` between the tags of a cell, or none for one tag a cell")
	registerChoice(cmd, &options.DateOrder, "date-order", "whether 01/02/2024 has its day or its month first", timetext.DayFirst, timetext.MonthFirst)
	encoding := flags.String("encoding", "utf-8", "the `NAME` of the file's encoding, such as windows-1252; a byte order mark overrides it")
	dryRun := flags.Bool("dry-run", false, "show what would be imported, and which spellings would become one tag; needs no server")

	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		file, err := source.Open(args[0], cmd.InOrStdin(), *encoding)
		if err != nil {
			return err
		}
		defer file.Close()
		run := &importRun{out: out, file: file}
		if err := run.inspect(options); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		if *dryRun {
			return run.rehearse()
		}
		err = run.stream("importing", func(lines io.Reader) error {
			summary, err := c.Import(cmd.Context(), lines)
			run.add(summary)
			return err
		})
		if err != nil {
			return err
		}
		if err := out.outcome(run.summary, "Imported %s.", run.totals()); err != nil {
			return err
		}
		return run.failure("could not")
	})
}

// importRun is one file on its way in.
type importRun struct {
	out  *output
	file *source.File
	// layout is nil for JSON Lines.
	layout  *sheet.Layout
	summary summaryJSON
}

// summaryJSON is an import's summary as the HTTP API has it, and how a table was read.
type summaryJSON struct {
	Items    int64         `json:"items"`
	Taggings int64         `json:"taggings"`
	Failed   int64         `json:"failed"`
	BadLines []badLineJSON `json:"errors"`
	Token    string        `json:"token"`
	Table    *layoutJSON   `json:"table,omitempty"`
}

type badLineJSON struct {
	Line   int64  `json:"line"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (r *importRun) inspect(options sheet.Options) (err error) {
	bar := newProgress(r.out.stderr, "checking", r.file.Size)
	r.layout, err = r.file.Inspect(options, bar)
	if bar.erase(); r.layout != nil {
		r.summary.Table = layoutDocument(r.layout)
		if !r.out.json {
			r.out.row(describeLayout(r.layout))
		}
	}
	return cmp.Or(err, r.out.flush())
}

// stream gives use the file as JSON Lines, and then lists the bad lines.
func (r *importRun) stream(doing string, use func(lines io.Reader) error) error {
	bar := newProgress(r.out.stderr, doing, r.file.Size)
	lines, err := r.file.Text(bar)
	if err != nil {
		return fmt.Errorf("%s: %w", r.file.Name, err)
	}
	// The rows that the table's reader refuses are kept apart: it runs ahead of use, and would fill the list.
	var unread summaryJSON
	var table *sheet.Reader
	if r.layout != nil {
		table = sheet.NewReader(lines, r.layout)
		lines = sheet.NewConverter(table, unread.refuse)
	}
	err = use(lines)
	if bar.erase(); table != nil && table.Doubt != "" {
		r.out.note("Note: %s %s.", r.file.Name, table.Doubt)
	}

	bad := append(append([]badLineJSON{}, r.summary.BadLines...), unread.BadLines...)
	slices.SortFunc(bad, func(a, b badLineJSON) int { return cmp.Compare(a.Line, b.Line) })
	r.summary.BadLines, r.summary.Failed = bad[:min(len(bad), limits.BadLinesListed)], r.summary.Failed+unread.Failed
	for _, bad := range r.summary.BadLines {
		r.out.note("%s line %d: %s", r.file.Name, bad.Line, bad.Detail)
	}
	if unlisted := r.summary.Failed - int64(len(r.summary.BadLines)); unlisted > 0 {
		r.out.note("%s has %s.", r.file.Name, counted(unlisted, "more bad line"))
	}
	return err
}

func (s *summaryJSON) refuse(line int64, why *problem.Error) {
	if s.Failed++; len(s.BadLines) < limits.BadLinesListed {
		s.BadLines = append(s.BadLines, badLineJSON{line, string(why.Code), why.Detail})
	}
}

func (r *importRun) add(summary client.ImportSummary) {
	r.summary.Items, r.summary.Taggings, r.summary.Failed, r.summary.Token = summary.Items, summary.Taggings, summary.Failed, summary.Token
	r.summary.BadLines = convert(summary.BadLines, func(bad client.BadLine) badLineJSON { return badLineJSON{bad.Line, bad.Err.Code, bad.Err.Detail} })
}

// totals counts a table in rows, since several may be about one item.
func (r *importRun) totals() string {
	unit := "item"
	if r.layout != nil {
		unit = "row"
	}
	return counted(r.summary.Items, unit) + " with " + counted(r.summary.Taggings, "tagging")
}

func (r *importRun) failure(couldNot string) error {
	if r.summary.Failed == 0 {
		return nil
	}
	err := errors.New(counted(r.summary.Failed, "line") + " " + couldNot + " be imported")
	switch {
	case slices.ContainsFunc(r.summary.BadLines, func(bad badLineJSON) bool { return strings.Contains(bad.Detail, "not valid UTF-8") }):
		err = withHint(err, "If the file is not in UTF-8, name its encoding, as in --encoding windows-1252.")
	case r.summary.Items == 0 && r.layout == nil:
		return withHint(err, "Each line must be one JSON object, such as %s", exampleLine)
	}
	return withHint(err, "Correct the file and import it again; lines already imported will change nothing.")
}
