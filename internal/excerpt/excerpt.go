// Package excerpt quotes a user's text for an error message. Whatever the text,
// the result is short, printable and valid UTF-8.
package excerpt

import (
	"fmt"
	"strconv"
)

const maxChars = 60

// Quote returns text as %q does, cut short and followed by "..." if it is long.
func Quote(text string) string {
	chars := 0
	for offset := range text {
		if chars == maxChars {
			return fmt.Sprintf("%q...", text[:offset])
		}
		chars++
	}
	return strconv.Quote(text)
}
