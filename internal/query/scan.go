package query

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenTerm
	tokenAnd
	tokenOr
	tokenNot
	tokenOpen
	tokenClose
)

type token struct {
	kind tokenKind
	// start and end are byte offsets in the query.
	start, end int
	// term is set for a tokenTerm.
	term *Node
}

// scanner splits a query into tokens, one at a time, so that a query past a
// limit is refused without being read to its end.
type scanner struct {
	source string
	token  token
}

// advance replaces the current token with the next.
func (s *scanner) advance() error {
	rest := strings.TrimLeftFunc(s.source[s.token.end:], unicode.IsSpace)
	start := len(s.source) - len(rest)
	s.token = token{start: start, end: start + 1}
	switch {
	case rest == "":
		s.token.end = start
	case rest[0] == '(':
		s.token.kind = tokenOpen
	case rest[0] == ')':
		s.token.kind = tokenClose
	case rest[0] == '-':
		s.token.kind = tokenNot
		if next, size := utf8.DecodeRuneInString(rest[1:]); size == 0 || unicode.IsSpace(next) {
			return s.syntaxError(start, `"-" must stand directly before what it excludes`)
		}
	case rest[0] == '"':
		return s.scanQuoted()
	default:
		return s.scanWord()
	}
	return nil
}

func (s *scanner) scanWord() error {
	start := s.token.start
	word := s.source[start:]
	if length := strings.IndexFunc(word, endsTerm); length >= 0 {
		word = word[:length]
	}
	s.token.end = start + len(word)
	text, starred := strings.CutSuffix(word, "*")
	if i := strings.IndexByte(text, '"'); i >= 0 {
		return s.syntaxError(start+i, `a quote inside %s; quote the whole name, and write \" within it`, excerpt.Quote(word))
	}
	if i := strings.IndexByte(text, '*'); i >= 0 {
		return s.syntaxError(start+i, `"*" may only end a prefix; put %s in quotes if it is a name`, excerpt.Quote(word))
	}
	switch {
	case strings.EqualFold(word, "and"):
		s.token.kind = tokenAnd
	case strings.EqualFold(word, "or"):
		s.token.kind = tokenOr
	case strings.EqualFold(word, "not"):
		s.token.kind = tokenNot
	default:
		s.setTerm(text, starred)
	}
	return nil
}

func (s *scanner) scanQuoted() error {
	text, end, err := s.unquote(s.token.start)
	if err != nil {
		return err
	}
	if text == "" {
		return s.syntaxError(s.token.start, "the quotes hold no name")
	}
	rest, starred := strings.CutPrefix(s.source[end:], "*")
	s.token.end = len(s.source) - len(rest)
	if next, size := utf8.DecodeRuneInString(rest); size > 0 && !endsTerm(next) {
		return s.syntaxError(s.token.end, `expected a space after the quoted name; write \" for a quote within it`)
	}
	s.setTerm(text, starred)
	return nil
}

// unquote returns the literal whose quote opens at start, and the offset after it.
func (s *scanner) unquote(start int) (string, int, error) {
	var text strings.Builder
	for i := start + 1; i < len(s.source); i++ {
		c := s.source[i]
		if c == '"' {
			return text.String(), i + 1, nil
		}
		if c == '\\' && i+1 < len(s.source) {
			i++
			if c = s.source[i]; c != '"' && c != '\\' {
				return "", 0, s.syntaxError(i-1, `unknown escape; only \" and \\ exist`)
			}
		}
		text.WriteByte(c)
	}
	return "", 0, s.syntaxError(start, "this quote is never closed")
}

func (s *scanner) setTerm(text string, starred bool) {
	op := Name
	switch {
	case text == "":
		op = AnyTag
	case starred:
		op = Prefix
	}
	s.token.kind, s.token.term = tokenTerm, &Node{Op: op, Text: text}
}

func endsTerm(r rune) bool {
	return r == '(' || r == ')' || unicode.IsSpace(r)
}

// position turns a byte offset into the count of characters, from 1, that users see.
func (s *scanner) position(offset int) int {
	return utf8.RuneCountInString(s.source[:offset]) + 1
}

func (s *scanner) syntaxError(offset int, format string, args ...any) error {
	return problem.New(problem.InvalidQuery, "query syntax error at position %d: %s",
		s.position(offset), fmt.Sprintf(format, args...))
}
