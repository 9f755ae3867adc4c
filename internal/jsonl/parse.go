package jsonl

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/timetext"
)

const oneObjectALine = "JSON Lines has one whole object on each line"

// parser turns one line into a row. It walks tokens rather than unmarshal, which
// is faster and lets each refusal say what was expected.
//
// The first error sticks: after it every token is invalid, so loops end.
type parser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	tags    []Tagging
	name    []byte
	times   timetext.Parser
	err     error
}

// parse reads a line that is trimmed and not empty. It appends to tags.
func (p *parser) parse(line []byte, tags []Tagging) (Row, error) {
	if line[0] != '{' {
		return Row{}, notAnObject(line)
	}
	p.input, p.tags, p.err = *bytes.NewBuffer(line), tags, nil
	p.decoder.Reset(&p.input)
	row := p.row()
	if p.err != nil {
		return Row{}, explain(p.err, line)
	}
	if rest := line[p.decoder.InputOffset():]; len(rest) > 0 {
		return Row{}, invalid("%s follows the object; %s, with no commas between them",
			excerpt.Quote(string(rest)), oneObjectALine)
	}
	return row, nil
}

func (p *parser) row() Row {
	var row Row
	hasID := false
	p.token()
	for field, more := p.field(); more; field, more = p.field() {
		switch string(field) {
		case "content_id":
			row.ContentID, hasID = p.contentID(), true
		case "service":
			row.Service = p.optionalText("service")
		case "scope":
			row.Scope = p.optionalText("scope")
		case "snippet":
			row.Snippet = p.optionalText("snippet")
		case "tags":
			row.Tags = p.taggings()
		default:
			p.fail("unknown field %s; a row has content_id, service, scope, snippet and tags", excerpt.Quote(string(field)))
		}
	}
	if !hasID {
		p.fail("content_id is missing")
	}
	return row
}

// field returns the next name in an object, which lasts until the next call, or else reads the object's end.
func (p *parser) field() (name []byte, more bool) {
	if p.err != nil || p.decoder.PeekKind() != '"' {
		p.token()
		return nil, false
	}
	var quoted jsontext.Value
	if quoted, p.err = p.decoder.ReadValue(); p.err == nil {
		p.name, p.err = jsontext.AppendUnquote(p.name[:0], quoted)
	}
	return p.name, p.err == nil
}

func (p *parser) contentID() string {
	token := p.token()
	if token.Kind() == '"' || token.Kind() == '0' && !strings.ContainsAny(token.String(), ".eE") {
		return token.String()
	}
	p.fail("content_id must be a string or an integer, not %s", describe(token))
	return ""
}

func (p *parser) taggings() []Tagging {
	if token := p.token(); token.Kind() != '[' {
		if token.Kind() != 'n' {
			p.fail("tags must be a list, not %s", describe(token))
		}
		return nil
	}
	for p.err == nil {
		// Up to here the caller can give the exact number. A line has room for a million.
		if len(p.tags) > 10*limits.TagsPerItem {
			p.err = problem.New(problem.LimitExceeded, "over %d tags on the item; the limit is %d", len(p.tags)-1, limits.TagsPerItem)
			break
		}
		switch token := p.token(); token.Kind() {
		case '"':
			p.tags = append(p.tags, Tagging{Name: token.String()})
		case '{':
			p.tags = append(p.tags, p.tagging())
		case ']':
			return p.tags
		default:
			p.fail("tags[%d] must be a name or {name, user, at}, not %s", len(p.tags), describe(token))
		}
	}
	return nil
}

func (p *parser) tagging() Tagging {
	var tagging Tagging
	named := false
	for field, more := p.field(); more; field, more = p.field() {
		switch string(field) {
		case "name":
			tagging.Name, named = p.text("a tag's name")
		case "user":
			tagging.User, _ = p.text("a tag's user")
		case "at":
			tagging.At = p.time()
		default:
			p.fail("unknown field %s in tags[%d]; a tag has name, user and at", excerpt.Quote(string(field)), len(p.tags))
		}
	}
	if !named {
		p.fail("tags[%d] has no name", len(p.tags))
	}
	return tagging
}

func (p *parser) time() time.Time {
	text, given := p.text(`a tag's time ("at", in RFC 3339)`)
	if !given {
		return time.Time{}
	}
	at, err := p.times.Parse(text)
	if err != nil {
		p.fail("tags[%d] has the time %s; write it in RFC 3339, like 2024-05-01T09:30:00Z", len(p.tags), excerpt.Quote(text))
	}
	return at
}

// text reads a string. Null counts as omitted: database dumps write it for an empty column.
func (p *parser) text(what string) (text string, given bool) {
	token := p.token()
	if token.Kind() == '"' {
		return token.String(), true
	}
	if token.Kind() != 'n' {
		p.fail("%s must be a string, not %s", what, describe(token))
	}
	return "", false
}

func (p *parser) optionalText(what string) *string {
	if text, given := p.text(what); given {
		return new(text)
	}
	return nil
}

func (p *parser) token() (token jsontext.Token) {
	if p.err == nil {
		token, p.err = p.decoder.ReadToken()
	}
	return token
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = invalid(format, args...)
	}
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

func describe(token jsontext.Token) string {
	switch token.Kind() {
	case '"':
		return "the string " + excerpt.Quote(token.String())
	case '0':
		return "the number " + excerpt.Quote(token.String())
	case '{':
		return "an object"
	case '[':
		return "a list"
	default:
		return token.String()
	}
}

func notAnObject(line []byte) error {
	if line[0] == '[' {
		return invalid("the line starts a JSON array, but %s; convert the file with: jq -c '.[]'", oneObjectALine)
	}
	return invalid("%s is not a JSON object; %s", excerpt.Quote(string(line)), oneObjectALine)
}

// explain turns the decoder's error into a problem.
func explain(err error, line []byte) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return problem.From(err)
	case !utf8.Valid(line):
		return invalid("the line is not valid UTF-8; save the file in that encoding")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("the line ends inside its object, but %s; if the file is pretty-printed, convert it with: jq -c .", oneObjectALine)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalid("the field %s appears twice", excerpt.Quote(syntax.JSONPointer.LastToken()))
	default:
		return invalid("invalid JSON at byte %d: %v", syntax.ByteOffset+1, syntax.Err)
	}
}
