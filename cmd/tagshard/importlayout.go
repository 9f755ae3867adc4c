package main

import (
	"fmt"
	"strings"

	"github.com/tagshard/tagshard/internal/sheet"
)

type layoutJSON struct {
	Delimiter  string                `json:"delimiter"`
	HeaderLine int64                 `json:"header_line"`
	Columns    map[sheet.Role]string `json:"columns"`
	Separator  string                `json:"separator"`
}

func layoutDocument(layout *sheet.Layout) *layoutJSON {
	document := &layoutJSON{string(rune(layout.Delimiter)), layout.HeaderLine, map[sheet.Role]string{}, layout.Separator}
	for _, role := range sheet.Roles {
		if heading, found := layout.Heading(role); found {
			document.Columns[role] = heading
		}
	}
	return document
}

// describeLayout says what was chosen, so that a wrong guess shows.
func describeLayout(layout *sheet.Layout) string {
	var columns []string
	for _, role := range sheet.Roles {
		heading, found := layout.Heading(role)
		if !found {
			continue
		}
		column := fmt.Sprintf("%s from %q", role, heading)
		if role == sheet.Tags {
			column += " (" + describeSeparator(layout) + ")"
		}
		columns = append(columns, column)
	}
	return fmt.Sprintf("Header on line %d, delimited by %q: %s.", layout.HeaderLine, string(rune(layout.Delimiter)), strings.Join(columns, ", "))
}

func describeSeparator(layout *sheet.Layout) string {
	switch {
	case layout.Separator != sheet.None && layout.ListsSeen:
		return fmt.Sprintf("lists, or split at %q", layout.Separator)
	case layout.Separator != sheet.None:
		return fmt.Sprintf("split at %q", layout.Separator)
	case layout.ListsSeen:
		return "lists"
	default:
		return "one a cell"
	}
}
