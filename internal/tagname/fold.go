package tagname

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const (
	softHyphen     = '\u00ad'
	dotAbove       = '\u0307'
	zeroWidthSpace = '\u200b'
	byteOrderMark  = '\ufeff'

	// classAbove is the combining class of marks drawn above their letter.
	classAbove = 230
)

var caseFolder = cases.Fold()

// fold returns the key of valid UTF-8 text. It is Unicode's canonical caseless
// match plus width folding. NFKC would be one call, but merges x² with x2.
func fold(s string) string {
	// Invisible marks go first, because they keep accents from their letters.
	s = strings.Map(dropInvisible, s)
	s = strings.Join(strings.Fields(s), " ")
	s = norm.NFD.String(width.Fold.String(s))
	s = strings.Map(settleCherokee, caseFolder.String(s))
	return norm.NFC.String(dropDotsOnI(s))
}

// isInvisible leaves out joiners and emoji tag characters, which carry meaning.
func isInvisible(r rune) bool {
	return r == softHyphen || r == zeroWidthSpace || r == byteOrderMark ||
		unicode.In(r, unicode.Variation_Selector, unicode.Bidi_Control)
}

func dropInvisible(r rune) rune {
	if isInvisible(r) {
		return -1
	}
	return r
}

// settleCherokee picks the capitals, as Unicode does. cases.Fold swaps the two cases.
func settleCherokee(r rune) rune {
	if unicode.Is(unicode.Cherokee, r) {
		return unicode.ToUpper(r)
	}
	return r
}

// dropDotsOnI turns İ, which folds to i and a combining dot, into a plain i.
// In decomposed text, marks of other classes may stand between the two.
func dropDotsOnI(s string) string {
	if !strings.ContainsRune(s, dotAbove) {
		return s
	}
	var out strings.Builder
	onI := false
	for offset, r := range s {
		if r == dotAbove && onI {
			continue
		}
		if class := norm.NFD.PropertiesString(s[offset:]).CCC(); class == 0 || class == classAbove {
			onI = r == 'i'
		}
		out.WriteRune(r)
	}
	return out.String()
}
