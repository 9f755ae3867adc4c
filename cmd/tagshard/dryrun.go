package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"

	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/router"
)

const (
	previewRows = 5
	// mergesListed is for people. JSON has them all.
	mergesListed = 20
	// A dry run remembers at most this many ids, and as many spellings.
	mostRemembered = 1_000_000
	// mostSpellings is for one tag.
	mostSpellings = 100
)

// dryRunJSON is what an import would do.
type dryRunJSON struct {
	summaryJSON
	DryRun        bool `json:"dry_run"`
	DistinctItems int  `json:"distinct_items"`
	DistinctTags  int  `json:"distinct_tags"`
	// Merges lists the spellings of each tag that has several. The first becomes its name.
	Merges [][]string `json:"same_tag"`
	// Partial says that the three above left something out, for want of memory.
	Partial bool          `json:"partial"`
	Preview []previewJSON `json:"preview"`
}

type previewJSON struct {
	Line    int64    `json:"line"`
	ID      string   `json:"content_id"`
	Snippet string   `json:"snippet"`
	Tags    []string `json:"tags"`
}

// census counts the distinct items and tags of a file.
type census struct {
	idHashes      map[uint64]struct{}
	spellings     map[string][]string
	spellingCount int
	// mergedKeys are the tags with several spellings, in the order found.
	mergedKeys []string
	partial    bool
	preview    []previewJSON
}

func (c *census) add(line int64, row jsonl.Row, names []tagname.Name) {
	if len(c.preview) < previewRows {
		shown := previewJSON{Line: line, ID: row.ContentID, Tags: convert(names, func(name tagname.Name) string { return name.Display })}
		if row.Snippet != nil {
			shown.Snippet = *row.Snippet
		}
		c.preview = append(c.preview, shown)
	}
	if len(c.idHashes) < mostRemembered {
		c.idHashes[xxhash.Sum64String(row.ContentID)] = struct{}{}
	} else {
		c.partial = true
	}
	for _, name := range names {
		switch known := c.spellings[name.Key]; {
		case slices.Contains(known, name.Display):
		case c.spellingCount == mostRemembered || len(known) == mostSpellings:
			c.partial = true
		default:
			key := strings.Clone(name.Key) // or the whole cell stays in memory
			c.spellings[key] = append(known, strings.Clone(name.Display))
			if c.spellingCount++; len(known) == 1 {
				c.mergedKeys = append(c.mergedKeys, key)
			}
		}
	}
}

// rehearse checks every row as the server would, and sends none.
func (r *importRun) rehearse() error {
	c := census{idHashes: map[uint64]struct{}{}, spellings: map[string][]string{}, preview: []previewJSON{}}
	err := r.stream("reading", func(lines io.Reader) error {
		for rows := jsonl.NewReader(lines); ; {
			row, err := rows.Read()
			var names []tagname.Name
			if err == nil {
				names, err = router.CheckRow(row)
			}
			if why, bad := errors.AsType[*problem.Error](err); bad {
				r.summary.refuse(rows.Line(), why)
				continue
			} else if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			r.summary.Items++
			r.summary.Taggings += int64(len(names))
			c.add(rows.Line(), row, names)
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", r.file.Name, err)
	}
	result := dryRunJSON{
		summaryJSON: r.summary, DryRun: true, DistinctItems: len(c.idHashes), DistinctTags: len(c.spellings),
		Merges: convert(c.mergedKeys, func(key string) []string { return c.spellings[key] }), Partial: c.partial, Preview: c.preview,
	}
	if !r.out.json {
		r.printDryRun(result)
	} else if err := r.out.document(result); err != nil {
		return err
	}
	return r.failure("would not")
}

func (r *importRun) printDryRun(result dryRunJSON) {
	quoted := func(names []string) string { return strings.Join(convert(names, strconv.Quote), ", ") }
	if len(result.Preview) > 0 {
		rows := [][]string{{"LINE", "ID", "TAGS", "SNIPPET"}}
		for _, row := range result.Preview {
			rows = append(rows, []string{strconv.FormatInt(row.Line, 10), row.ID, quoted(row.Tags), row.Snippet})
		}
		r.out.table(rows)
		r.out.row()
	}
	if len(result.Merges) > 0 {
		r.out.row("These spellings would become one tag, named by the first:")
		for _, spellings := range result.Merges[:min(len(result.Merges), mergesListed)] {
			r.out.row("  " + quoted(spellings))
		}
		if unlisted := len(result.Merges) - mergesListed; unlisted > 0 {
			r.out.row(fmt.Sprintf("  and %s more, which --json lists", humanize.Comma(int64(unlisted))))
		}
		r.out.row()
	}
	atLeast := ""
	if result.Partial {
		atLeast = "at least "
	}
	r.out.row(fmt.Sprintf("Would import %s: %s%s and %s. Nothing was changed.", r.totals(), atLeast,
		counted(int64(result.DistinctItems), "distinct item"), counted(int64(result.DistinctTags), "distinct tag")))
}
