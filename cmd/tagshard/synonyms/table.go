package synonyms

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tagshard/tagshard/internal/sheet"
	"github.com/tagshard/tagshard/internal/tagname"
)

const (
	delimiters = ",;\t"
	// headerRows is how far down a header is looked for, past any titles.
	headerRows = 10
)

// The headings of the two columns. The earlier wins, since a "source" beside a "synonym" is something else.
var (
	synonymHeadings = []string{"synonym", "synonymname", "alias", "sourcetagname", "sourcetag", "source", "from"}
	tagHeadings     = []string{"targettagname", "targettag", "canonical", "tagname", "tag", "target", "to"}
	// vagueHeadings mark a header, but may stand over lists or either column.
	vagueHeadings = []string{"synonyms", "aliases", "tags", "name", "old", "oldname", "oldtag"}
)

var errNoTable = errors.New(`the columns are unclear; start the file with the header "synonym,tag", or give it just those two columns`)

// table is a file split by its delimiter. Without a header, each row is a synonym and then a tag.
type table struct {
	rows                     []sheet.Record
	header                   *sheet.Record
	synonymColumn, tagColumn int
}

// findTable picks the delimiter that reveals a header, or else the one that makes the most pairs.
func findTable(text string) (table, error) {
	var best table
	mostPairs, tied := 0, true
	for _, delimiter := range []byte(delimiters) {
		rows, err := sheet.Split(text, delimiter)
		if err != nil {
			return table{}, err
		}
		t := table{rows: rows}
		if t.findHeader() {
			return t, t.checkHeader()
		}
		pairs := 0
		for _, r := range t.rows {
			if len(filled(r.Cells)) == 2 {
				pairs++
			}
		}
		if pairs >= mostPairs {
			best, mostPairs, tied = t, pairs, pairs == mostPairs
		}
	}
	// Half a header is more likely a header in other words than a synonym.
	if tied || column(best.rows[0].Cells, slices.Concat(synonymHeadings, tagHeadings, vagueHeadings)) >= 0 {
		return table{}, errNoTable
	}
	return best, nil
}

func (t *table) findHeader() bool {
	for _, r := range t.rows[:min(len(t.rows), headerRows)] {
		t.synonymColumn, t.tagColumn = column(r.Cells, synonymHeadings), column(r.Cells, tagHeadings)
		if t.synonymColumn >= 0 && t.tagColumn >= 0 {
			t.header = &r
			return true
		}
	}
	return false
}

func (t *table) checkHeader() error {
	for _, i := range []int{t.synonymColumn, t.tagColumn} {
		if cells := t.header.Cells; column(cells[i+1:], []string{heading(cells[i])}) >= 0 {
			return fmt.Errorf("line %d has the column %q twice; give each synonym a row of its own", t.header.Line, cells[i])
		}
	}
	return nil
}

// column returns the index of the cell with the first of these headings, or -1.
func column(cells, headings []string) int {
	for _, wanted := range headings {
		if i := slices.IndexFunc(cells, func(cell string) bool { return heading(cell) == wanted }); i >= 0 {
			return i
		}
	}
	return -1
}

// heading makes "Tag name", "tag_name" and "TagName" alike.
func heading(cell string) string {
	words := strings.FieldsFunc(cell, func(r rune) bool { return r == '_' || r == '-' || r == '\ufeff' || unicode.IsSpace(r) })
	return strings.ToLower(strings.Join(words, ""))
}

// isDecoration reports whether r is a title or the header, which joined files repeat.
func (t *table) isDecoration(r sheet.Record) bool {
	if t.header == nil {
		return false
	}
	isTitle := r.Line < t.header.Line && len(filled(r.Cells)) == 1
	return isTitle || slices.EqualFunc(r.Cells, t.header.Cells, func(a, b string) bool { return heading(a) == heading(b) })
}

func (t *table) pair(r sheet.Record) (Pair, error) {
	cells, err := t.pick(r)
	if err != nil {
		return Pair{}, err
	}
	pair := Pair{Line: r.Line}
	if pair.Synonym, err = tagname.Parse(cells[0]); err != nil {
		return Pair{}, fmt.Errorf("the synonym: %w", err)
	}
	if pair.Tag, err = tagname.Parse(cells[1]); err != nil {
		return Pair{}, fmt.Errorf("the tag: %w", err)
	}
	return pair, nil
}

// pick returns a row's synonym and tag.
func (t *table) pick(r sheet.Record) ([]string, error) {
	switch {
	case r.Err != nil:
		return nil, r.Err
	case t.header == nil:
		if cells := filled(r.Cells); len(cells) == 2 {
			return cells, nil
		}
		return nil, errors.New("without a header, a row must have two cells: a synonym and its tag")
	case r.Line < t.header.Line:
		return nil, fmt.Errorf("it is above the header, on line %d", t.header.Line)
	case len(r.Cells) <= max(t.synonymColumn, t.tagColumn):
		return nil, errors.New("it lacks the synonym or the tag")
	case len(filled(r.Cells[min(len(r.Cells), len(t.header.Cells)):])) > 0:
		return nil, errors.New("it has more cells than the header; put a name that holds the delimiter in double quotes")
	}
	return []string{r.Cells[t.synonymColumn], r.Cells[t.tagColumn]}, nil
}
