package blocklist

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/router/links/target"
)

// maxFileBytes is several times the size of the largest public lists.
const maxFileBytes = 256 << 20

// Skipped describes the lines of a file that could not be understood. Public
// lists always have a few, and they are no reason to go without the rest.
type Skipped struct {
	File      string
	Lines     int
	FirstLine int
	FirstText string
}

func (s Skipped) String() string {
	return fmt.Sprintf("%s line %d: %s is not a host, a hosts-file line or a URL (%d such in all)", s.File, s.FirstLine, excerpt.Quote(s.FirstText), s.Lines)
}

// Load reads files into one list. It refuses a file in which it understands nothing.
func Load(paths []string) (list *List, skips []Skipped, err error) {
	list = newList()
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return nil, nil, err
		}
		understood, skipped := list.addLines(text)
		if skipped.File = path; skipped.Lines > 0 && understood == 0 {
			return nil, nil, fmt.Errorf("%s; the file has no entry", skipped)
		} else if skipped.Lines > 0 {
			skips = append(skips, skipped)
		}
	}
	return list, skips, nil
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(transform.NewReader(file, encoding.BOMOverride(encoding.UTF8.NewDecoder())), maxFileBytes+1))
	if size > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB; split it", path, maxFileBytes>>20)
	}
	return text.String(), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (l *List) addLines(text string) (understood int, skipped Skipped) {
	number := 0
	for line := range strings.SplitSeq(lineEnds.Replace(text), "\n") {
		number++
		switch fields := fieldsOf(line); {
		case len(fields) == 0:
		case l.addFields(fields):
			understood++
		default:
			if skipped.Lines++; skipped.Lines == 1 {
				skipped.FirstLine, skipped.FirstText = number, strings.Clone(line)
			}
		}
	}
	return understood, skipped
}

// fieldsOf returns the words of a line, without its comment. A URL's fragment goes too, as it counts for nothing.
func fieldsOf(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	// Files that were joined have byte order marks in the middle.
	fields := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if comment := slices.IndexFunc(fields, func(field string) bool {
		return field[0] == '!' || field[0] == ';' || field == "//"
	}); comment >= 0 {
		return fields[:comment]
	}
	return fields
}

// addFields adds what it can of a line, and reports whether that was all of it.
func (l *List) addFields(fields []string) bool {
	if slices.ContainsFunc(fields, func(field string) bool { return len(field) > target.MaxBytes }) {
		return false
	}
	if len(fields) == 1 {
		entry := strings.Trim(fields[0], `"`)
		if strings.Contains(entry, "/") {
			return l.addPage(entry)
		}
		return l.addDomain(entry)
	}
	if _, err := netip.ParseAddr(fields[0]); err != nil {
		return false
	}
	all := true
	for _, name := range fields[1:] {
		// Every hosts file names the machine itself, and does not mean to block it.
		if own := !strings.ContainsAny(name, ".。") || strings.EqualFold(name, "localhost.localdomain"); !own {
			all = l.addDomain(name) && all
		}
	}
	return all
}

var (
	// plainDomain is already as a URL parser would leave it, like nearly all of a large list.
	plainDomain = regexp.MustCompile(`^([a-z0-9_-]+\.)+[a-z]+$`)
	// A single label is more likely a heading than a wish to block a whole top-level domain.
	validHost = regexp.MustCompile(`^(([a-z0-9_-]+\.)+[a-z0-9_-]+|\[[0-9a-f:]+\])$`)
	// addressRange would otherwise pass for a URL with a path.
	addressRange = regexp.MustCompile(`^[0-9.]+/[0-9]{1,2}$`)
)

func (l *List) addDomain(name string) bool {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "*"), ".")
	if !plainDomain.MatchString(name) {
		if address, err := netip.ParseAddr(name); err == nil && address.Is6() {
			name = "[" + name + "]"
		}
		place, ok := target.Locate("http://" + name)
		if !ok || strings.ContainsAny(name, `@/\?`) || !validHost.MatchString(place.Host) {
			return false
		}
		name = place.Host
	}
	l.domains[strings.Clone(name)] = struct{}{}
	return true
}

func (l *List) addPage(entry string) bool {
	// The decoder leaves a replacement character for bytes that are not UTF-8.
	if strings.ContainsRune(entry, unicode.ReplacementChar) || addressRange.MatchString(entry) {
		return false
	}
	if before, _, _ := strings.Cut(entry, "/"); !strings.HasSuffix(before, ":") {
		entry = "http://" + entry
	}
	place, ok := target.Locate(entry)
	if ok = ok && validHost.MatchString(place.Host); ok {
		l.pages[place] = struct{}{}
	}
	return ok
}
