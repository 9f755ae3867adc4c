package router

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/suggest"
)

// listWithPrefix finds the tags that the prefix allows, as many as fit in a page.
func (s *suggestion) listWithPrefix(ctx context.Context) (err error) {
	if s.prefix == "" {
		return nil
	}
	s.prefixed, err = s.terms.ListTags(ctx, &wire.ListTags{Namespace: s.namespace, Prefix: s.prefix, Limit: limits.PageSize, Synonyms: true})
	s.allPrefixed = len(s.prefixed) < limits.PageSize
	// A tag is listed once for each of its names.
	slices.SortFunc(s.prefixed, func(a, b *wire.Term) int { return cmp.Compare(a.Number, b.Number) })
	s.prefixed = slices.CompactFunc(s.prefixed, func(a, b *wire.Term) bool { return a.Number == b.Number })
	return err
}

// suits reports whether a tag has the prefix, and is not one that the item has.
func (s *suggestion) suits(tag *wire.Term) bool {
	hasPrefix := strings.HasPrefix(tag.Key, s.prefix) ||
		slices.ContainsFunc(tag.Synonyms, func(synonym *wire.Spelling) bool { return strings.HasPrefix(synonym.Key, s.prefix) })
	_, given := slices.BinarySearch(s.given, tag.Number)
	return hasPrefix && !given
}

func (s *suggestion) full() bool { return len(s.chosen) == s.limit }

func (s *suggestion) choose(id, name string, score float64) {
	if !s.full() && !slices.ContainsFunc(s.chosen, func(other *api.Suggestions_Suggestion) bool { return other.Id == id }) {
		s.chosen = append(s.chosen, &api.Suggestions_Suggestion{Id: id, Name: name, Score: score})
	}
}

// chooseRanked takes the best tags that suit. Cards may hold numbers that have since been
// merged or deleted, so it looks them up in waves that double until the list is full.
func (s *suggestion) chooseRanked(ctx context.Context, ranked []suggest.Scored) error {
	for size := s.limit; len(ranked) > 0 && !s.full(); size *= 2 {
		numbers := make([]uint32, min(size, len(ranked)))
		for i := range numbers {
			numbers[i] = ranked[i].Tag
		}
		tags, err := s.terms.Numbered(ctx, numbers)
		if err != nil {
			return err
		}
		for i, tag := range tags {
			if tag != nil && s.suits(tag.Term) {
				s.choose(tag.Id, tag.Name, ranked[i].Score)
			}
		}
		ranked = ranked[len(numbers):]
	}
	return nil
}

// fill completes the list with the most used tags.
func (s *suggestion) fill(ctx context.Context) error {
	if s.full() {
		return nil
	}
	if s.prefix != "" {
		return s.fillWithPrefix(ctx)
	}
	popular, err := s.Popular(ctx, s.caller, &api.Popular{
		Period: "all", Limit: int64(min(s.limit+len(s.given), limits.PageSize)), Scopes: s.request.Scopes, Freshness: s.request.Freshness,
	})
	for _, tag := range popular.GetTags() {
		if !slices.Contains(s.given, term.Number(s.terms.IDSeed(), tag.Id)) {
			s.choose(tag.Id, tag.Name, 0)
		}
	}
	return err
}

func (s *suggestion) fillWithPrefix(ctx context.Context) error {
	uses, err := s.countPrefixed(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(s.prefixed, func(a, b *wire.Term) int {
		return cmp.Or(cmp.Compare(uses[b.Number], uses[a.Number]), cmp.Compare(a.Key, b.Key))
	})
	for _, tag := range s.prefixed {
		if s.suits(tag) && (s.filter == nil || uses[tag.Number] > 0) {
			s.choose(tag.Id, tag.Name, 0)
		}
	}
	return nil
}

// countPrefixed returns, by number, how many of the items in scope have each tag with the prefix.
func (s *suggestion) countPrefixed(ctx context.Context) (map[uint32]uint64, error) {
	uses := make(map[uint32]uint64, len(s.prefixed))
	if s.filter != nil {
		counts, err := s.countWithin(ctx, s.filter, s.prefixed)
		for i, count := range counts {
			uses[s.prefixed[i].Number] = count
		}
		return uses, err
	}
	numbers := make([]uint32, len(s.prefixed))
	for i, tag := range s.prefixed {
		numbers[i] = tag.Number
	}
	homes, err := s.readHomes(ctx, numbers, true)
	for _, number := range homes.terms {
		uses[number] = homes.Count(number)
	}
	return uses, err
}
