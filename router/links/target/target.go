// Package target judges the URLs that links lead to. It reads them as a browser will, by the
// WHATWG rules, and only ever as text: nothing here resolves a name or opens a connection.
package target

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// MaxBytes lets a URL be the snippet of its link's item.
const MaxBytes = limits.SnippetBytes

// Place is where a URL leads, spelled in the one way that all its spellings share.
type Place struct {
	// Host is in lower-case ASCII, with no port and no final dot.
	Host string
	// Path is decoded and clean, with no final slash. The root is empty.
	Path  string
	Query string
}

var webURL = regexp.MustCompile(`^[hH][tT][tT][pP][sS]?://([^/?#]*)`)

// Check returns where a URL leads, or why it may not be shortened. It refuses
// the forms that browsers repair, since other programs read those differently.
func Check(raw string) (Place, error) {
	if len(raw) > MaxBytes {
		return Place{}, problem.New(problem.LimitExceeded, "the URL has %d bytes; the limit is %d", len(raw), MaxBytes)
	}
	var fault string
	switch start := webURL.FindStringSubmatch(raw); {
	case !utf8.ValidString(raw):
		fault = "is not valid UTF-8"
	case strings.ContainsFunc(raw, isControl):
		fault = "holds a control character"
	case start == nil:
		fault = "must start with http:// or https://"
	case strings.Contains(start[1], "@"):
		// The message does not quote it, since it may hold a password.
		return Place{}, problem.New(problem.InvalidRequest, "the URL holds credentials, before an @")
	case strings.Contains(raw, " "):
		fault = "holds a space; write it as %20"
	default:
		if place, ok := Locate(raw); ok && start[1] != "" && !strings.Contains(start[1], `\`) {
			return place, nil
		}
		fault = "has no valid host and port"
	}
	return Place{}, problem.New(problem.InvalidRequest, "the URL %s %s", excerpt.Quote(raw), fault)
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Locate returns where a URL leads, if it has a host.
func Locate(raw string) (Place, bool) {
	parsed, err := whatwg.Parse(raw)
	if err != nil {
		return Place{}, false
	}
	place := Place{
		Host:  strings.TrimRight(parsed.Hostname(), "."),
		Path:  strings.TrimSuffix(path.Clean("/"+unescape(parsed.Pathname())), "/"),
		Query: unescape(parsed.Query()),
	}
	return place, place.Host != ""
}

var escapes = regexp.MustCompile(`(?:%[0-9a-fA-F]{2})+`)

// unescape leaves a stray percent sign as it is, so that one cannot hide the escapes around it.
func unescape(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		decoded, _ := url.PathUnescape(run) // the pattern admits only valid escapes
		return decoded
	})
}

// Location returns the URL as a Location header carries it: the bytes outside
// ASCII are percent-encoded, and all else, escapes included, stays as it is.
func Location(raw string) string {
	location := make([]byte, 0, len(raw))
	for _, b := range []byte(raw) {
		if b < utf8.RuneSelf {
			location = append(location, b)
		} else {
			location = fmt.Appendf(location, "%%%02X", b)
		}
	}
	return string(location)
}
