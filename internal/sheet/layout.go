package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/timetext"
)

const (
	delimiters = ",;\t|"
	// A header is looked for in this many records and bytes, past any titles.
	headerRecords = 50
	headerBytes   = 256 << 10
)

// delimiterLine is the first line by which a file tells Excel its delimiter.
var delimiterLine = regexp.MustCompile(`^"?(?i:sep)=([\t!#-~])"?[\r\n]`)

// ErrNoHeader is a text in which nothing looks like a header.
var ErrNoHeader = errors.New("found no header such as id,tags")

// Options overrule what Inspect would choose. The zero value overrules nothing.
type Options struct {
	// Columns maps a role to its column's heading, or to None.
	Columns map[Role]string
	// Separator is what stands between the tags of a cell, or None.
	Separator string
	DateOrder timetext.DateOrder
}

// Layout is how a table is read.
type Layout struct {
	Delimiter byte
	// HeaderLine counts from 1. The lines above it are titles.
	HeaderLine int64
	// Separator splits a cell that is not a list. It is None for one tag a cell.
	Separator string
	// Lists says that cells such as <a><b> and ["a","b"] are lists.
	Lists bool
	// ListsSeen says that Inspect came across one.
	ListsSeen bool

	header     *header
	tagColumns []int
	exported   bool
	// onePerCell says that Separator is None by the heading or by request, not for want of one.
	onePerCell bool
	dateOrder  timetext.DateOrder
}

// Heading returns the heading of a role's column, if it has one.
func (l *Layout) Heading(role Role) (heading string, found bool) {
	if !l.header.has(role) {
		return "", false
	}
	return l.header.cells[l.header.columns[role]], true
}

// Inspect finds a table's header. Only if the separator of tags is in doubt does it read to the end.
func Inspect(text io.Reader, options Options) (*Layout, error) {
	source := bufio.NewReaderSize(text, limits.ImportLineBytes)
	start, err := source.Peek(headerBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	l, err := findHeader(start, options.Columns)
	if err != nil {
		return nil, err
	}
	l.tagColumns, l.exported, l.dateOrder = l.header.tagColumns(), l.header.isExport(), options.DateOrder
	l.Separator, l.Lists = cmp.Or(options.Separator, None), options.Separator == ""
	l.onePerCell = options.Separator == None || l.Lists && l.header.isSingular()
	if l.Lists && !l.onePerCell {
		if err := l.findSeparator(newReader(source, l)); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// findHeader returns the earliest record that names an id and tags, under any delimiter.
// Failing that, it explains what is wrong with the record that came closest.
func findHeader(start []byte, named map[Role]string) (*Layout, error) {
	candidates := []byte(delimiters)
	if declared := delimiterLine.FindSubmatch(start); declared != nil {
		candidates = declared[1]
	}
	var found, closest *Layout
	var failure error
	for _, delimiter := range candidates {
		rows, widest := newRecords(bufio.NewReaderSize(bytes.NewReader(start), headerBytes+1), delimiter), 0
		for range headerRecords {
			cells, err := rows.read()
			if isBadLine(err) {
				continue
			} else if err != nil || found != nil && rows.line >= found.HeaderLine {
				break
			}
			l := &Layout{Delimiter: delimiter, HeaderLine: rows.line, header: newHeader(cells)}
			filled := countFilled(cells)
			if err := l.header.assign(named, filled > widest); err == nil {
				found = l
			} else if closest == nil || slices.Compare(l.likeness(), closest.likeness()) > 0 {
				closest, failure = l, err
			}
			widest = max(widest, filled)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return nil, errors.New("it is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
	case bytes.IndexByte(start, 0) >= 0:
		return nil, errors.New("it is not UTF-8 text; save it as CSV, or name its encoding, as in --encoding utf-16le")
	case closest == nil:
		return nil, ErrNoHeader
	case len(closest.header.columns) == 0 && named[ID] == "" && named[Tags] == "":
		failure = fmt.Errorf("%w; add one, or name the columns with --id-column and --tags-column", ErrNoHeader)
	}
	return nil, fmt.Errorf("%w\nThe columns on line %d are %s", failure, closest.HeaderLine, closest.header)
}

// likeness orders records by how much they look like a header.
func (l *Layout) likeness() []int {
	return []int{len(l.header.columns), min(countFilled(l.header.cells), 2), -int(l.HeaderLine)}
}

// findSeparator settles on the one separator that occurs in the tags, if there is only one.
func (l *Layout) findSeparator(rows *Reader) error {
	var firstLine int64
	for {
		cells, err := rows.readCells()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isBadLine(err):
			continue
		case err != nil:
			return err
		}
		for _, column := range l.tagColumns {
			for _, separator := range l.separatorsIn(cellAt(cells, column)) {
				if l.Separator == None {
					l.Separator, firstLine = separator, rows.Line()
				} else if separator != l.Separator {
					return fmt.Errorf("the tags hold both %q (line %d) and %q (line %d); say which stands between tags, as in --separator '%[3]s', or give --separator none",
						l.Separator, firstLine, separator, rows.Line())
				}
			}
		}
	}
}

func (l *Layout) separatorsIn(cell string) []string {
	if l.ListsSeen && !strings.ContainsAny(cell, ",;|") {
		return nil
	}
	if _, isList, _ := parseList(cell); isList {
		l.ListsSeen = true
		return nil
	}
	return slices.DeleteFunc([]string{",", ";", "|"}, func(separator string) bool { return !strings.Contains(cell, separator) })
}
