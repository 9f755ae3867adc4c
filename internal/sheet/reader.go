package sheet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/timetext"
)

var totalLabels = []string{"total", "totals", "subtotal", "grandtotal"}

// Reader reads a table's rows. Like jsonl.Reader it checks their shape only.
type Reader struct {
	// Doubt is the first thing that was read as written, but may not be what was meant.
	Doubt string

	layout  *Layout
	records *records
	times   timetext.Parser
	// used are the columns that are read. Damage in the others loses nothing.
	used []int
}

// NewReader returns a Reader of the text that layout came from, read again from its start.
func NewReader(text io.Reader, layout *Layout) *Reader {
	return newReader(bufio.NewReaderSize(text, limits.ImportLineBytes), layout)
}

func newReader(source *bufio.Reader, layout *Layout) *Reader {
	r := &Reader{layout: layout, records: newRecords(source, layout.Delimiter), times: timetext.Parser{Order: layout.dateOrder}}
	for _, role := range Roles {
		if layout.header.has(role) {
			r.used = append(r.used, layout.header.columns[role])
		}
	}
	r.used = append(r.used, layout.tagColumns...)
	return r
}

// Line returns the line, from 1, on which the row that Read last returned or refused begins.
func (r *Reader) Line() int64 { return r.records.line }

// Read returns the next row, or io.EOF after the last. A *problem.Error means that
// one row was bad, and reading can go on. Any other error is final.
func (r *Reader) Read() (jsonl.Row, error) {
	cells, err := r.readCells()
	if err != nil {
		return jsonl.Row{}, err
	}
	cell := func(role Role) string {
		if column, found := r.layout.header.columns[role]; found {
			return cellAt(cells, column)
		}
		return ""
	}
	text := func(role Role) string { return r.layout.text(cell(role)) }
	if isRounded(cell(ID)) {
		return jsonl.Row{}, invalid("the id %s is a number that a spreadsheet has rounded; format the column as text, and export it again", cell(ID))
	}
	row := jsonl.Row{ContentID: text(ID), Service: optional(text(Service)), Scope: optional(text(Scope)), Snippet: optional(text(Snippet))}
	tagging := jsonl.Tagging{User: text(User)}
	if tagging.At, err = r.time(text(Time)); err != nil {
		return jsonl.Row{}, err
	}
	for _, column := range r.layout.tagColumns {
		names, err := r.layout.names(cellAt(cells, column))
		if err != nil {
			return jsonl.Row{}, err
		}
		for _, name := range names {
			if tagging.Name = strings.TrimSpace(name); tagging.Name != "" {
				row.Tags = append(row.Tags, tagging)
			}
		}
	}
	return row, r.checkID(row)
}

// checkID looks for what reports and data frames do to a column of ids. An export is taken at its word.
func (r *Reader) checkID(row jsonl.Row) error {
	if r.layout.exported {
		return nil
	}
	if len(row.Tags) == 0 && slices.Contains(totalLabels, fold(row.ContentID)) {
		return invalid("the row %s looks like a sum, not an item; delete it", excerpt.Quote(row.ContentID))
	}
	if digits, cut := strings.CutSuffix(row.ContentID, ".0"); cut && r.Doubt == "" && strings.Trim(digits, "0123456789") == "" {
		r.Doubt = fmt.Sprintf("line %d: ids are kept as written, so %q is not the item %q", r.Line(), row.ContentID, digits)
	}
	return nil
}

// readCells returns the next record below the header, if it fits the header.
func (r *Reader) readCells() ([]string, error) {
	for {
		cells, err := r.records.read()
		switch {
		case err != nil && !isBadLine(err):
			return nil, err
		case r.Line() <= r.layout.HeaderLine || err == nil && r.layout.header.isRepeatedBy(cells):
		case err != nil:
			return nil, err
		default:
			return cells, r.check(cells)
		}
	}
}

func (r *Reader) check(cells []string) error {
	h := r.layout.header
	switch width := h.width(); {
	case len(cells) == 1 && width > 1:
		return invalid("%s is one cell, but the header has %d", excerpt.Quote(cells[0]), width)
	case len(cells) > width && countFilled(cells[width:]) > 0:
		return invalid("the row has more cells than the header's %d; put a cell that holds %q in double quotes", width, r.layout.Delimiter)
	}
	for _, column := range r.used {
		if cell := cellAt(cells, column); !utf8.ValidString(cell) {
			return invalid("the %s cell %s is not valid UTF-8", excerpt.Quote(h.cells[column]), excerpt.Quote(cell))
		}
	}
	return nil
}

// cellAt allows for rows that leave out their last, empty cells.
func cellAt(cells []string, column int) string {
	if column < len(cells) {
		return cells[column]
	}
	return ""
}

// optional takes an empty cell as omitted, so that it erases nothing.
func optional(text string) *string {
	if text != "" {
		return &text
	}
	return nil
}

func (r *Reader) time(text string) (time.Time, error) {
	if text == "" || strings.EqualFold(text, "null") {
		return time.Time{}, nil
	}
	at, err := r.times.Parse(text)
	if errors.Is(err, timetext.ErrAmbiguous) {
		return at, invalid("the date %s may have its day or its month first; give --date-order dmy or mdy", excerpt.Quote(text))
	} else if err != nil {
		return at, invalid("%s is not a time; write it like 2024-05-01T09:30:00Z or in Unix seconds, or give --time-column none", excerpt.Quote(text))
	}
	return at, nil
}
