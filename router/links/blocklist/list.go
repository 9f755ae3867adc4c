// Package blocklist reads an operator's lists of hosts and URLs that links may not lead to.
// A List never changes once it is in use. A reload replaces it whole, or fails and leaves it.
package blocklist

import (
	"maps"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/router/links/target"
)

// List is a set of hosts and URLs. It does not change once read. A nil List blocks nothing.
type List struct {
	// domains cover their subdomains, and pages all that is below them on their one host.
	domains map[string]struct{}
	pages   map[target.Place]struct{}
	version uint64
}

func newList() *List {
	return &List{domains: map[string]struct{}{}, pages: map[target.Place]struct{}{}}
}

// Blocks reports whether the list covers a place.
func (l *List) Blocks(place target.Place) bool {
	if l == nil {
		return false
	}
	for domain, more := place.Host, true; more; _, domain, more = strings.Cut(domain, ".") {
		if _, listed := l.domains[domain]; listed {
			return true
		}
	}
	for {
		if _, listed := l.pages[place]; listed {
			return true
		}
		switch {
		case place.Query != "":
			place.Query = ""
		case place.Path != "":
			place.Path = place.Path[:strings.LastIndexByte(place.Path, '/')]
		default:
			return false
		}
	}
}

// Version rises with each reload of the list's files. It is zero for a nil list.
func (l *List) Version() uint64 {
	if l == nil {
		return 0
	}
	return l.version
}

// Len returns the number of entries.
func (l *List) Len() int { return len(l.domains) + len(l.pages) }

// Entries returns the entries as they are matched, in order. A URL has a slash and no scheme.
func (l *List) Entries() []string {
	entries := slices.Collect(maps.Keys(l.domains))
	for page := range l.pages {
		entry := page.Host + "/" + strings.TrimPrefix(page.Path, "/")
		if page.Query != "" {
			entry += "?" + page.Query
		}
		entries = append(entries, entry)
	}
	slices.Sort(entries)
	return entries
}
