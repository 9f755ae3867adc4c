package recall

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/jsonl"
)

type item struct {
	id, text string
	tags     []string // sorted
}

// readItems returns a file's items in order. Of rows with one id, the first stands.
func readItems(path string) ([]item, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	read := readLines
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		read = readCSV
	}
	var items []item
	seen := map[string]bool{}
	err = read(file, func(it item) {
		if !seen[it.id] {
			slices.Sort(it.tags)
			it.tags = slices.Compact(it.tags)
			seen[it.id], items = true, append(items, it)
		}
	})
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return items, nil
}

func readLines(input io.Reader, found func(item)) error {
	for rows := jsonl.NewReader(input); ; {
		row, err := rows.Read()
		if err != nil {
			return err
		}
		it := item{id: row.ContentID}
		if row.Snippet != nil {
			it.text = *row.Snippet
		}
		for _, tag := range row.Tags {
			it.tags = append(it.tags, tag.Name)
		}
		found(it)
	}
}

// readCSV reads a Stack Exchange export, whose tags are written <c#><.net>.
func readCSV(input io.Reader, found func(item)) error {
	rows := csv.NewReader(input)
	header, err := rows.Read()
	if err != nil {
		return err
	}
	header[0] = strings.TrimPrefix(header[0], "\ufeff")
	id, title, tags := slices.Index(header, "Id"), slices.Index(header, "Title"), slices.Index(header, "Tags")
	if min(id, title, tags) < 0 {
		return errors.New("the first row must name the columns Id, Title and Tags")
	}
	for {
		row, err := rows.Read()
		if err != nil {
			return err
		}
		found(item{
			id: row[id], text: strings.ToValidUTF8(row[title], "\ufffd"),
			tags: strings.FieldsFunc(row[tags], func(r rune) bool { return r == '<' || r == '>' }),
		})
	}
}
