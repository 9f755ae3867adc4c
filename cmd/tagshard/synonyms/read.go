// Package synonyms loads a CSV file of synonyms and their tags through the SDK.
//
// A line is either loaded or reported, and loading a file again changes nothing.
package synonyms

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tagshard/tagshard/internal/tagname"
)

// File is what a CSV file asks for.
type File struct {
	// Pairs have no chains: no Tag is also a Synonym.
	Pairs     []Pair
	BadLines  []BadLine
	HasHeader bool
}

// Pair is one line's request.
type Pair struct {
	Line         int
	Synonym, Tag tagname.Name
}

// BadLine is a line of which nothing is loaded.
type BadLine struct {
	Line int
	Err  error
}

// Read parses a file. Its error is about the whole, such as a header that is unclear.
func Read(input io.Reader) (File, error) {
	data, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return File{}, err
	}
	table, err := findTable(string(data))
	if err != nil {
		return File{}, err
	}
	file := File{HasHeader: table.header != nil}
	for _, r := range table.rows {
		if table.isDecoration(r) {
			continue
		}
		if pair, err := table.pair(r); err != nil {
			file.BadLines = append(file.BadLines, BadLine{r.Line, err})
		} else {
			file.Pairs = append(file.Pairs, pair)
		}
	}
	file.flatten()
	return file, nil
}

// filled returns the cells that are not blank.
func filled(cells []string) []string {
	return slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return strings.TrimSpace(cell) == "" })
}
