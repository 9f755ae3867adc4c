// Package querytest makes random queries for tests, each with a naive evaluator.
package querytest

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/query"
)

// Random returns a query nested up to depth, and whether it matches an item with
// the given tags. Names come from tag; they must be ASCII, and two letters or longer.
func Random(random *rand.Rand, tag func() string, depth int) (text string, matches func(tags []string) bool) {
	kind := random.IntN(12)
	if depth == 0 {
		kind = random.IntN(5)
	}
	switch kind {
	case 0, 1, 2, 3:
		name := tag()
		return query.Quote(name), func(tags []string) bool { return slices.Contains(tags, name) }
	case 4:
		if random.IntN(4) == 0 {
			return "*", func(tags []string) bool { return len(tags) > 0 }
		}
		name := tag()
		prefix := name[:1+random.IntN(len(name))]
		return query.Quote(prefix) + "*", func(tags []string) bool {
			return slices.ContainsFunc(tags, func(tag string) bool {
				return strings.EqualFold(tag[:min(len(tag), len(prefix))], prefix)
			})
		}
	case 5, 6:
		text, matches := Random(random, tag, depth-1)
		return "NOT (" + text + ")", func(tags []string) bool { return !matches(tags) }
	}
	left, matchesLeft := Random(random, tag, depth-1)
	right, matchesRight := Random(random, tag, depth-1)
	if kind < 10 {
		return "(" + left + " AND " + right + ")", func(tags []string) bool { return matchesLeft(tags) && matchesRight(tags) }
	}
	return "(" + left + " OR " + right + ")", func(tags []string) bool { return matchesLeft(tags) || matchesRight(tags) }
}
