package sheet

import (
	"regexp"
	"strings"
)

const (
	// guardMark is how spreadsheets mark a cell as text. A guarded cell is read exactly as written.
	guardMark = "'"
	// riskyStarts begin a formula, also in their wide forms, or what a Reader takes for a list.
	riskyStarts = "=+-@＝＋－＠<["
	// sqlNull is NULL in the text dumps of MySQL and PostgreSQL.
	sqlNull = `\N`
)

var (
	// roundedNumber is what a spreadsheet leaves of a long numeric id.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)
	lineBreaks    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// needsGuard reports whether a spreadsheet or a Reader would take text for something else.
// It looks past leading marks, so that text which only looks guarded gets a guard of its own.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, guardMark)
	for _, first := range text {
		return strings.ContainsRune(riskyStarts, first) || strings.TrimSpace(text) != text ||
			strings.Contains(text, "\r") || text == sqlNull || isRounded(text)
	}
	return false
}

func isRounded(text string) bool {
	return strings.Contains(text, "E+") && roundedNumber.MatchString(text)
}

func guard(text string) string {
	if needsGuard(text) {
		return guardMark + text
	}
	return text
}

// text returns what a cell stands for. Only an export has guards: elsewhere, "'+' is not allowed" is a title.
func (l *Layout) text(cell string) string {
	if l.exported && strings.HasPrefix(cell, guardMark) && needsGuard(cell) {
		return cell[len(guardMark):]
	}
	return tidy(cell)
}

func tidy(cell string) string {
	switch {
	case cell == sqlNull:
		return ""
	case strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell[2:], `"`) && strings.Count(cell, `"`) == 2:
		return cell[2 : len(cell)-1] // ="007" is how reports keep an id's zeros
	case strings.Contains(cell, "\r"):
		cell = lineBreaks.Replace(cell)
	}
	return strings.TrimSpace(cell)
}
