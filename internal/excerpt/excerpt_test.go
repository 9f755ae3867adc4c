package excerpt

import (
	"strings"
	"testing"
)

func TestQuote(t *testing.T) {
	full := strings.Repeat("é", maxChars)
	for text, want := range map[string]string{
		"":          `""`,
		"a\x00\xff": `"a\x00\xff"`,
		full:        `"` + full + `"`,
		full + "x":  `"` + full + `"...`,
	} {
		if got := Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
}
