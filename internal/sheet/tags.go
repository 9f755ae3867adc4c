package sheet

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/excerpt"
)

var (
	angleList = regexp.MustCompile(`^(<[^<>]+>\s*)+$`)
	// brokenList is how Python prints a list, or JSON that went wrong. Splitting would leave brackets in the names.
	brokenList = regexp.MustCompile(`(?s)^\[\s*["'].*\]$`)
)

// names returns the tags in a cell. Some may be blank.
func (l *Layout) names(cell string) ([]string, error) {
	if l.Lists {
		if names, isList, err := parseList(cell); isList {
			return names, err
		}
	}
	text := l.text(cell)
	if l.onePerCell {
		return []string{text}, nil
	}
	if l.Lists && strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return nil, invalid("the tags %s look like an SQL array; export them with array_to_json, or give --separator", excerpt.Quote(text))
	}
	// No name can hold a line break, so one separates too.
	if l.Separator != None {
		text = strings.ReplaceAll(text, l.Separator, "\n")
	}
	return strings.Split(text, "\n"), nil
}

func parseList(cell string) (names []string, isList bool, err error) {
	cell = strings.TrimSpace(cell)
	switch {
	case strings.HasPrefix(cell, "<") && angleList.MatchString(cell):
		return strings.FieldsFunc(cell, func(r rune) bool { return r == '<' || r == '>' }), true, nil
	case !strings.HasPrefix(cell, "["):
		return nil, false, nil
	}
	var elements []jsontext.Value
	if json.Unmarshal([]byte(cell), &elements) != nil {
		if !brokenList.MatchString(cell) {
			return nil, false, nil
		}
		return nil, true, invalid(`the tags %s are not a JSON array; write them as ["a","b"], or give --separator`, excerpt.Quote(cell))
	}
	for _, element := range elements {
		name := string(element)
		// Null is left out: json_agg writes [null] for an item that joined no tag.
		if element.Kind() != '0' && json.Unmarshal(element, &name) != nil {
			return nil, true, invalid("the list of tags holds %s, which is not a name", excerpt.Quote(string(element)))
		}
		if element.Kind() != 'n' {
			names = append(names, name)
		}
	}
	return names, true, nil
}
