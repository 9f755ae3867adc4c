package complete

import (
	"sort"
	"unicode/utf8"
)

// span is the keys of a segment that start with some text of depth bytes.
type span struct {
	*segment
	start, end int
	depth      int
}

func (s *segment) all() span { return span{segment: s, end: len(s.keys)} }

func (s span) empty() bool { return s.start == s.end }

// rest returns what follows the shared text in a key, and runs on past its terminator.
func (s span) rest(at int) []byte { return s.text[int(s.keys[at].offset)+s.depth:] }

// compare orders a key against those that go on with text.
func (s span) compare(at int, text string) int {
	rest := s.rest(at)
	for i := range len(text) {
		if rest[i] != text[i] { // at the terminator, if not before
			return int(rest[i]) - int(text[i])
		}
	}
	return 0
}

// narrow returns the keys that go on with text.
func (s span) narrow(text string) span {
	s.start += sort.Search(s.end-s.start, func(i int) bool { return s.compare(s.start+i, text) >= 0 })
	return s.leading(text)
}

// leading is narrow for text that no key sorts before. It gallops, since the result is mostly short.
func (s span) leading(text string) span {
	reach := 1
	for s.start+reach <= s.end && s.compare(s.start+reach-1, text) == 0 {
		reach *= 2
	}
	known := s.start + reach/2
	s.end = known + sort.Search(min(s.start+reach-1, s.end)-known, func(i int) bool { return s.compare(known+i, text) != 0 })
	s.depth += len(text)
	return s
}

// appendPrefixed appends the keys that go on with query, if there are any.
func (s span) appendPrefixed(spans []span, query string) []span {
	if found := s.narrow(query); !found.empty() {
		return append(spans, found)
	}
	return spans
}

// appendMistyped appends the keys that go on with a text one edit away from query.
// It walks the keys as a trie, and so tries only the characters that some key has.
func (s span) appendMistyped(spans []span, query string) []span {
	for query != "" && !s.empty() {
		typed, after := cutRune(query)
		spans = s.appendPrefixed(spans, after) // typed is one too many
		if after == "" {
			break // that was every key that another edit could find
		}
		next, afterNext := cutRune(after)
		spans = s.appendPrefixed(spans, next+typed+afterNext)
		for others := s; !others.empty(); {
			meant, _ := utf8.DecodeRune(others.rest(others.start))
			branch := others.leading(string(meant))
			if others.start = branch.end; meant != terminator {
				spans = branch.appendPrefixed(spans, after) // typed stands for meant
				spans = branch.appendPrefixed(spans, query) // meant was left out
			}
		}
		s, query = s.narrow(typed), after
	}
	return spans
}

func cutRune(text string) (first, rest string) {
	_, size := utf8.DecodeRuneInString(text)
	return text[:size], text[size:]
}
