package complete

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// accents are the marks that people leave out when they type. The vowel signs of
// scripts such as Devanagari and Thai are marks too, but they spell the word.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, // Latin, Greek and Cyrillic
	{Lo: 0x0591, Hi: 0x05bd, Stride: 1}, // Hebrew
	{Lo: 0x05c1, Hi: 0x05c2, Stride: 1},
	{Lo: 0x064b, Hi: 0x065f, Stride: 1}, // Arabic
}}

// plainLetters respells the letters whose accent Unicode does not take apart.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe")

// unaccented returns a normalized name without its accents. It stays decomposed,
// so that a Hangul syllable that is still being typed is a prefix of the whole.
func unaccented(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return name
	}
	return plainLetters.Replace(strings.Map(func(r rune) rune {
		if unicode.Is(accents, r) {
			return -1
		}
		return r
	}, norm.NFD.String(name)))
}

// wordStarts yields the offset of each of some terminated names, and of each word in them.
func wordStarts(names []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		atName, inWord := true, false
		for offset, r := range string(names) {
			isWord := unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			if (atName || isWord && !inWord) && !yield(offset) {
				return
			}
			atName, inWord = r == terminator, isWord
		}
	}
}
