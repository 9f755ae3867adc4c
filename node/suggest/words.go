package suggest

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	// TextWords is how many words, from the start of a text, suggestions go by.
	TextWords = 100
	// The most tokens in a tag name that is found in a text.
	nameWords, nameCharacters = 3, 6
)

// token is a folded word, or one character of a script that has no spaces.
type token struct {
	text     string
	gap      string // what parts it from the token before
	unspaced bool
}

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unspacedScripts...))
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
func isMark(r rune) bool         { return r >= utf8.RuneSelf && unicode.In(r, unicode.M, unicode.Cf) }
func inWord(r rune) bool         { return isAlphanumeric(r) && !isUnspaced(r) || isMark(r) }

// appendTokens appends a text's tokens until there are limit. A word keeps the marks of .net, c# and c++.
func appendTokens(tokens []token, text string, limit int) []token {
	for len(tokens) < limit {
		start := strings.IndexFunc(text, isAlphanumeric)
		if start < 0 {
			break
		}
		first, size := utf8.DecodeRuneInString(text[start:])
		unspaced, rest := isUnspaced(first), text[start+size:]
		if unspaced {
			rest = strings.TrimLeftFunc(rest, isMark)
		} else {
			rest = trimSigns(strings.TrimLeftFunc(rest, inWord))
			if gap := text[:start]; strings.HasSuffix(gap, ".") && !strings.HasSuffix(gap, "..") && (start > 1 || len(tokens) == 0) {
				start--
			}
		}
		// What is too long to be a name is no word either.
		if word, err := tagname.Parse(text[start : len(text)-len(rest)]); err == nil {
			tokens = append(tokens, token{word.Key, text[:start], unspaced})
		}
		text = rest
	}
	return tokens
}

// trimSigns drops the signs that end a word, unless they join it to another, as in a+b.
func trimSigns(text string) string {
	rest := strings.TrimLeft(text, "+#")
	if next, _ := utf8.DecodeRuneInString(rest); unicode.IsLetter(next) && !isUnspaced(next) {
		return text
	}
	return rest
}

// singular drops what may be a plural ending. It need only treat a word alike everywhere.
func singular(word string) string {
	if len(word) > 3 && !strings.HasSuffix(word, "ss") {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

// appendWords appends the hashes of the tokens' distinct words. Where there are no
// spaces, every two adjacent characters make a word.
func appendWords(hashes []uint32, tokens []token) []uint32 {
	from := len(hashes)
	paired := func(i int) bool {
		return i > 0 && i < len(tokens) && tokens[i-1].unspaced && tokens[i].unspaced && tokens[i].gap == ""
	}
	for i, t := range tokens {
		switch {
		case paired(i):
			hashes = append(hashes, hash(wire.Suggest_Clue_WORD, tokens[i-1].text+t.text))
		case !paired(i + 1):
			hashes = append(hashes, hash(wire.Suggest_Clue_WORD, singular(t.text)))
		}
	}
	slices.Sort(hashes[from:])
	return hashes[:from+len(slices.Compact(hashes[from:]))]
}

// hash keeps the kind in the low bits, so that clues of two kinds never collide.
func hash(kind wire.Suggest_Clue_Kind, text string) uint32 {
	return uint32(xxhash.Sum64String(text))<<2 | uint32(kind)
}

func hashTag(number uint32) uint32 { return number<<2 | uint32(wire.Suggest_Clue_TAG) }

// Mention is a run of words that may be the name of a tag.
type Mention struct {
	// Key is the normalized name.
	Key   string
	words []uint32
}

// mentions returns the names that short runs of tokens could stand for: "dark modes"
// may be dark-mode, dark mode or darkmode.
func mentions(tokens []token) (found []Mention) {
	seen := map[string]bool{}
	for start, first := range tokens {
		longest := nameWords
		if first.unspaced {
			longest = nameCharacters
		}
		for end := start + 1; end <= min(start+longest, len(tokens)); end++ {
			run := tokens[start:end]
			words := appendWords(nil, run)
			for _, space := range [...]string{"-", " ", ""} {
				name := join(run, space)
				for _, key := range [...]string{name, singular(name)} {
					if key != "" && !seen[key] {
						seen[key], found = true, append(found, Mention{key, words})
					}
				}
			}
		}
	}
	return found
}

// join spells a run of tokens with the given space, or returns nothing if a clause ends within it.
func join(run []token, space string) string {
	name := run[0].text
	for _, t := range run[1:] {
		switch t.gap {
		case " ":
			name += space + t.text
		case "", ".", "-", "_", "/", ":", "::", "'", "&":
			name += t.gap + t.text
		default:
			return ""
		}
	}
	return name
}
