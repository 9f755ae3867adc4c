// Package tagname decides which spellings name the same tag.
//
// Two names are one tag exactly when their keys are equal. Folding a key changes
// nothing, and never depends on the host's locale. Keys are stored, so a change
// to the folding is a change to the format on disk.
package tagname

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// maxBytes bounds the work spent on one name. It leaves room for the longest
// name in decomposed form, where a character is at most four code points.
const maxBytes = limits.TagNameChars * 4 * utf8.UTFMax

// Name is a valid tag name.
type Name struct {
	// Display is the spelling given, trimmed.
	Display string
	// Key is the folded form, which users see as normalized_name.
	Key string
}

// Parse checks and folds a name. Its error is a *problem.Error.
// The result may share memory with raw.
func Parse(raw string) (Name, error) {
	if isPlain(raw) {
		return Name{Display: raw, Key: strings.ToLower(raw)}, nil
	}
	return parseUnicode(raw)
}

// Prefix returns what the key of a name that starts with raw starts with. It may
// be empty. A trailing space is kept, so that "dark " does not find "darkroom".
func Prefix(raw string) (string, error) {
	if isPlain(raw) {
		return strings.ToLower(raw), nil
	}
	display, err := displayForm(raw)
	if err != nil {
		return "", err
	}
	key := fold(display)
	if key != "" && endsInSpace(raw) {
		key += " "
	}
	return key, nil
}

// isPlain reports whether raw is a valid name that needs only ASCII lowering.
func isPlain(raw string) bool {
	if len(raw) > limits.TagNameChars {
		return false
	}
	previous := byte(' ')
	for i := range len(raw) {
		c := raw[i]
		if c < ' ' || c > '~' || c == ' ' && previous == ' ' {
			return false
		}
		previous = c
	}
	return previous != ' '
}

func parseUnicode(raw string) (Name, error) {
	display, err := displayForm(raw)
	if err != nil {
		return Name{}, err
	}
	key := fold(display)
	if key == "" {
		return Name{}, problem.New(problem.InvalidTagName,
			"tag name %s is empty; white space and invisible marks do not count", excerpt.Quote(raw))
	}
	return Name{Display: display, Key: key}, nil
}

// displayForm trims raw and refuses what no name may hold.
func displayForm(raw string) (string, error) {
	if len(raw) > maxBytes {
		return "", problem.New(problem.LimitExceeded, "tag name %s has %d bytes; the limit is %d characters",
			excerpt.Quote(raw), len(raw), limits.TagNameChars)
	}
	if !utf8.ValidString(raw) {
		return "", problem.New(problem.InvalidTagName, "tag name %s is not valid UTF-8", excerpt.Quote(raw))
	}
	// A tab is both white space and a control character. It passes as a space.
	display := strings.ReplaceAll(strings.TrimFunc(raw, isPadding), "\t", " ")
	for _, r := range display {
		if unicode.IsControl(r) {
			return "", problem.New(problem.InvalidTagName,
				"tag name %s holds the control character %U", excerpt.Quote(raw), r)
		}
	}
	if chars := countChars(display); chars > limits.TagNameChars {
		return "", problem.New(problem.LimitExceeded, "tag name %s has %d characters; the limit is %d",
			excerpt.Quote(raw), chars, limits.TagNameChars)
	}
	return display, nil
}

// countChars counts code points, composed if that makes fewer, so that a name
// within the limit stays within it on a system that decomposes accents.
func countChars(s string) int {
	return min(utf8.RuneCountInString(s), utf8.RuneCountInString(norm.NFC.String(s)))
}

// isPadding is narrower than isInvisible: a variation selector or a direction
// mark at the edge of a name changes how it is drawn.
func isPadding(r rune) bool {
	return unicode.IsSpace(r) || r == zeroWidthSpace || r == byteOrderMark
}

func endsInSpace(s string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(s, isInvisible))
	return unicode.IsSpace(last)
}
