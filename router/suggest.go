package router

import (
	"cmp"
	"context"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/suggest"
	"github.com/tagshard/tagshard/router/dictionary"
)

const (
	defaultSuggestions = 5
	suggestTextBytes   = 64 << 10
	// teachingStripes is two because the newest may have only just begun.
	teachingStripes = 2
)

// suggestion is one request for suggestions, as it is answered.
type suggestion struct {
	*index
	caller  Caller
	request *api.Suggest
	limit   int
	prefix  string
	filter  *wire.Expr // nil without scopes
	scopes  []uint32   // the filter's terms, sorted
	// given holds, sorted, every number that may stand on a card for a tag that the item has.
	given []uint32
	// prefixed holds the first tags with the prefix, which are all of them if allPrefixed.
	prefixed    []*wire.Term
	allPrefixed bool
	chosen      []*api.Suggestions_Suggestion
}

// Suggest returns tags that may suit an item, the best first, going by its text, its tags and
// the habits of the caller's user. Tags that only fill the list have a score of zero.
func (r *Router) Suggest(ctx context.Context, caller Caller, request *api.Suggest) (*api.Suggestions, error) {
	prefix, err := tagname.Prefix(request.Prefix)
	if err := cmp.Or(err, checkSuggest(caller, request)); err != nil {
		return nil, err
	}
	namespace, err := r.namespace(ctx, caller)
	if err != nil {
		return nil, explain(err)
	}
	s := &suggestion{caller: caller, request: request, limit: int(cmp.Or(request.Limit, defaultSuggestions)), prefix: prefix}
	if s.index, err = r.openIndex(ctx, caller, namespace, request.Freshness); err == nil && namespace != 0 {
		err = s.answer(ctx)
	}
	if err != nil {
		return nil, explain(err)
	}
	return &api.Suggestions{Tags: s.chosen}, nil
}

func checkSuggest(caller Caller, request *api.Suggest) error {
	if count := len(request.TagNames); count > limits.TagsPerItem {
		return problem.New(problem.LimitExceeded, "tag_names has %d names; the limit is %d", count, limits.TagsPerItem)
	}
	return cmp.Or(checkPageSize(request.Limit),
		checkText("the text", request.Text, suggestTextBytes),
		checkText("the item id", request.ContentId, limits.ItemIDBytes),
		checkText("the user", caller.User, limits.LabelBytes))
}

func (s *suggestion) answer(ctx context.Context) (err error) {
	if s.filter, err = s.scopeFilter(ctx, s.request.Scopes); err != nil {
		return err
	}
	if s.filter != nil {
		if match.IsNothing(s.filter) {
			return nil
		}
		s.scopes = slices.Sorted(slices.Values(match.AppendTerms(nil, s.filter)))
	}
	if err := s.listWithPrefix(ctx); err != nil || s.allPrefixed && len(s.prefixed) == 0 {
		return err
	}
	item, err := s.visibleItem(ctx)
	if err != nil {
		return err
	}
	if err := s.findGiven(ctx, item.Tags); err != nil {
		return err
	}
	query := suggest.NewQuery([]string{s.request.Text, item.Snippet}, s.given, s.caller.User)
	mentioned, err := s.findMentioned(ctx, query.Mentions)
	if err != nil {
		return err
	}
	answers, err := s.askStripes(ctx, query.Clues)
	if err != nil {
		return err
	}
	if err := s.chooseRanked(ctx, query.Rank(answers, mentioned)); err != nil {
		return err
	}
	return s.fill(ctx)
}

// visibleItem returns the record of the request's item, which is empty if the caller may not know of it.
func (s *suggestion) visibleItem(ctx context.Context) (item record.Record, err error) {
	if s.request.ContentId == "" {
		return item, nil
	}
	records, err := s.readRecords(ctx, s.caller, []string{s.request.ContentId})
	if err == nil {
		err = item.Decode(records[0])
	}
	if !item.Exists || s.filter != nil && !slices.Contains(s.scopes, item.Scope) {
		return record.Record{}, err
	}
	return item, err
}

func (s *suggestion) findGiven(ctx context.Context, attached []record.Tagging) error {
	var keys []dictionary.Key
	for _, raw := range s.request.TagNames {
		// What cannot be a name is the name of no tag.
		if name, err := tagname.Parse(raw); err == nil {
			keys = append(keys, dictionary.Key{Namespace: s.namespace, Text: name.Key})
		}
	}
	named, err := s.terms.Find(ctx, keys)
	if err != nil {
		return err
	}
	numbers := make([]uint32, len(attached))
	for i, tagging := range attached {
		numbers[i] = tagging.Term
	}
	held, err := s.terms.Numbered(ctx, numbers)
	for _, tag := range append(named, held...) {
		if tag != nil {
			s.given = appendCardNumbers(s.given, tag.Term)
		}
	}
	slices.Sort(s.given)
	s.given = slices.Compact(s.given)
	return err
}

// appendCardNumbers appends the numbers by which cards may hold a tag.
func appendCardNumbers(numbers []uint32, tag *wire.Term) []uint32 {
	return append(append(numbers, tag.Number), tag.Unswept...)
}

// findMentioned returns the tag that each mention names, or zero if the caller may know of none.
func (s *suggestion) findMentioned(ctx context.Context, mentions []suggest.Mention) ([]uint32, error) {
	keys := make([]dictionary.Key, len(mentions))
	for i, mention := range mentions {
		keys[i] = dictionary.Key{Namespace: s.namespace, Text: mention.Key}
	}
	entries, err := s.terms.Find(ctx, keys)
	if err != nil {
		return nil, err
	}
	numbers := make([]uint32, len(mentions))
	var tags []*wire.Term
	var positions []int
	for i, entry := range entries {
		if entry != nil && s.suits(entry.Term) {
			numbers[i], tags, positions = entry.Number, append(tags, entry.Term), append(positions, i)
		}
	}
	if s.filter == nil || len(tags) == 0 {
		return numbers, nil
	}
	counts, err := s.countWithin(ctx, s.filter, tags)
	for i, count := range counts {
		if count == 0 {
			numbers[positions[i]] = 0
		}
	}
	return numbers, err
}

// askStripes returns what the namespace's newest stripes say about the clues, newest first.
func (s *suggestion) askStripes(ctx context.Context, clues []*wire.Suggest_Clue) ([]*wire.Suggestions, error) {
	if len(clues) == 0 {
		return nil, nil
	}
	all := record.AllTerm(s.namespace)
	homes, err := s.readHomes(ctx, []uint32{all}, true)
	if err != nil || homes.Count(all) == 0 {
		return nil, err
	}
	var only []uint32
	if s.allPrefixed {
		for _, tag := range s.prefixed {
			only = appendCardNumbers(only, tag)
		}
		slices.Sort(only)
	}
	// Once the newest items are deleted, replicas of a home may differ on how far past the rest they point.
	for newest := homes.of(all).Newest >> s.cluster.Known().StripeBits; ; newest-- {
		answers, err := s.askStripesFrom(ctx, newest, clues, only)
		if err != nil || newest == 0 || !answers[0].Vacant {
			return answers, err
		}
	}
}

func (s *suggestion) askStripesFrom(ctx context.Context, newest uint32, clues []*wire.Suggest_Clue, only []uint32) ([]*wire.Suggestions, error) {
	answers := make([]*wire.Suggestions, min(newest+1, teachingStripes))
	slotOf := func(age int) place.Slot { return place.Stripe(s.namespace, newest-uint32(age)) }
	return answers, s.cluster.Scatter(ctx, cluster.Reading, len(answers), slotOf, func(group uint32, ages []int) error {
		for _, age := range ages {
			ask := &wire.Suggest{Namespace: s.namespace, Stripe: newest - uint32(age), Clues: clues, Except: s.given, Only: only, Scopes: s.scopes}
			reply, err := s.cluster.Call(ctx, &wire.Request{Group: group, MinIndex: s.watermark.MinIndex(group), Op: &wire.Request_Suggest{Suggest: ask}})
			if err != nil {
				return err
			}
			answers[age] = reply.Suggestions
		}
		return nil
	})
}
