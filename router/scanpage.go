package router

import (
	"context"
	"slices"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/wire"
)

// Tags often go together, so these bound the cost of guessing how far back a page reaches.
const maxFirstStripes, maxFirstCandidates, maxCandidates = 16, 4096, 1 << 16

// newestCards returns the cards of up to limit matches, going back from an ordinal. The list lasts until the next call.
func (s *scan) newestCards(ctx context.Context, newest uint32, limit int) ([][]byte, error) {
	clear(s.cards)
	s.cards = s.cards[:0]
	if known, sieve := s.divide(); known != nil {
		err := s.checkNewest(ctx, sieve, newest, limit, func(ordinals []uint32, from uint32, count int) []uint32 {
			ordinals, _ = match.AppendNewest(ordinals, known, &s.homes, from, count)
			return ordinals
		})
		return s.cards, err
	}
	candidates, tight, err := s.candidates(ctx)
	switch {
	case err != nil:
	case tight:
		err = s.checkNewest(ctx, nil, newest, limit, candidates.AppendNewest)
	default:
		err = s.walkStripes(ctx, candidates, newest, limit)
	}
	return s.cards, err
}

// checkNewest has stripes check candidates one by one: as many as should fill the page, then twice that, until it is full.
func (s *scan) checkNewest(ctx context.Context, sieve *wire.Expr, newest uint32, limit int, appendCandidates func([]uint32, uint32, int) []uint32) error {
	count := limit
	if sieve != nil {
		count = max(limit, int(min(1.25*float64(limit)/s.share(sieve), maxFirstCandidates)))
	}
	for ; newest > 0 && len(s.cards) < limit; count = max(count, min(2*count, maxCandidates)) {
		if s.ordinals = appendCandidates(s.ordinals[:0], newest, count); len(s.ordinals) == count {
			newest = s.ordinals[count-1] - 1
		} else {
			newest = 0
		}
		slices.Reverse(s.ordinals)
		if err := s.addCards(ctx, question{stripes: s.stripesOfList(s.ordinals), ordinals: s.ordinals, sieve: sieve}, limit); err != nil {
			return err
		}
	}
	return nil
}

// walkStripes has stripes search their postings, in waves that double until the page is full.
func (s *scan) walkStripes(ctx context.Context, candidates *wire.Home, newest uint32, limit int) error {
	perStripe := float64(uint64(1)<<s.stripeBits) * s.share(s.expr)
	for wave := int(min(float64(limit)/perStripe+1, maxFirstStripes)); newest > 0 && len(s.cards) < limit; wave *= 2 {
		question := question{newest: newest}
		question.stripes, newest = s.stripesOf(candidates, newest, wave)
		if err := s.addCards(ctx, question, limit); err != nil {
			return err
		}
	}
	return nil
}

// share guesses what part of all items match, as if the required terms were independent.
func (s *scan) share(expr *wire.Expr) float64 {
	share := 1.0
	for part := range match.Required(expr) {
		home := s.homes.of(part.Term)
		share *= min(1, float64(home.Count)/float64(max(1, home.Newest)))
	}
	return share
}

func (s *scan) addCards(ctx context.Context, question question, limit int) error {
	question.limit = limit - len(s.cards)
	err := s.ask(ctx, question)
	s.cards = append(s.cards, s.answers.cards[:min(len(s.answers.cards), question.limit)]...)
	clear(s.answers.cards)
	return err
}

// wholeCards returns the cards, with their tags, of those of some items that match. Both are oldest first.
func (s *scan) wholeCards(ctx context.Context, ordinals []uint32) ([][]byte, error) {
	err := s.ask(ctx, question{stripes: s.stripesOfList(ordinals), ordinals: ordinals, limit: len(ordinals), withTags: true})
	slices.Reverse(s.answers.cards)
	return slices.Clone(s.answers.cards), err
}
