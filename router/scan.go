package router

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
)

// broadMatches is the number of possible matches from which a page is found sooner
// by walking stripes until it is full than by combining whole bitmaps first.
const broadMatches = 4096

// shortTerms is the most terms that are faster checked against each card than looked up in postings.
const shortTerms = 64

// sentItems is the longest list of candidates that is worth sending to another process.
const sentItems = 4096

// scan is one expression's scatter-gather search. Homes only choose what to ask
// about: every hit comes from a stripe that evaluated the whole expression.
type scan struct {
	*index
	expr       *wire.Expr
	homes      homes
	stripeBits uint32
	terms      int      // how many the expression has
	dense      []uint32 // those that stripes should mirror

	// Scratch space.
	ordinals, stripes []uint32
	cards             [][]byte
	answers           answers
}

var scans = sync.Pool{New: func() any { return new(scan) }}

func (x *index) beginScan(ctx context.Context, expr *wire.Expr) (*scan, error) {
	s, short := scans.Get().(*scan), match.Short(expr)
	s.index, s.expr, s.stripeBits, s.dense = x, expr, x.cluster.Known().StripeBits, s.dense[:0]
	if x.exact && !short {
		// Homes change one at a time, so an item that moves from a to b may be in neither for a moment.
		// Only a term that every match has can rule it out. Of the others, a short query wants to know which are dense.
		expr = match.Builder{All: record.AllTerm(x.namespace)}.And(slices.Collect(match.Required(expr))...)
	}
	s.homes.terms = match.AppendTerms(s.homes.terms[:0], expr)
	s.terms = len(s.homes.terms)
	err := s.homes.read(ctx, x, false)
	for i := 0; short && expr.Op != wire.Expr_TERM && i < len(s.homes.terms); i++ {
		if s.homes.homes[i].Dense() {
			s.dense = append(s.dense, s.homes.terms[i])
		}
	}
	return s, err
}

// release lets another search use the scan's memory, with the last list of cards that it returned.
func (s *scan) release() {
	clear(s.homes.homes)
	clear(s.cards)
	s.index, s.expr, s.answers.question = nil, nil, question{}
	scans.Put(s)
}

// candidates returns items among which the matches are, and whether to check them one by one.
func (s *scan) candidates(ctx context.Context) (items *wire.Home, tight bool, err error) {
	if s.expr.Op == wire.Expr_TERM {
		return s.homes.of(s.expr.Term), s.homes.complete(), nil
	}
	if !s.exact && s.homes.complete() && match.Bound(s.expr, &s.homes) < broadMatches {
		return &wire.Home{Many: match.Evaluate(s.expr, &s.homes)}, s.terms <= shortTerms, nil
	}
	if rarest := match.Rarest(s.expr, &s.homes); rarest != nil {
		return s.homes.of(rarest.Term), false, nil
	}
	all := record.AllTerm(s.namespace)
	source, err := s.readHomes(ctx, []uint32{all}, true)
	return source.of(all), false, err
}

// divide splits a short AND whose rarest term has sent its items: known is the parts that the homes can
// answer, and sieve, unless it is nil, those that the stripes must. Known is nil for any other query.
func (s *scan) divide() (known, sieve *wire.Expr) {
	if s.exact || s.expr.Op != wire.Expr_AND || !match.Short(s.expr) {
		return nil, nil
	}
	rarest := match.Rarest(s.expr, &s.homes)
	switch {
	case rarest == nil:
		return nil, nil
	case s.homes.complete():
		return s.expr, nil
	case !s.sendable(s.homes.of(rarest.Term)):
		return nil, nil
	}
	known, sieve = &wire.Expr{Op: wire.Expr_AND}, &wire.Expr{Op: wire.Expr_AND}
	known.Include, sieve.Include = s.homes.partition(s.expr.Include)
	known.Exclude, sieve.Exclude = s.homes.partition(s.expr.Exclude)
	return known, sieve
}

// sendable reports whether a home's items are worth passing on to the stripes.
func (s *scan) sendable(home *wire.Home) bool {
	return !home.Omitted && (home.Count <= sentItems || s.cluster.AllLocal())
}

// count returns how many items match.
func (s *scan) count(ctx context.Context) (total uint64, err error) {
	if s.expr.Op == wire.Expr_TERM || !s.exact && s.homes.complete() {
		return match.Count(s.expr, &s.homes), nil
	}
	question := question{count: true}
	if question.stripes, err = s.everyStripe(ctx); err != nil {
		return 0, err
	}
	for i, term := range s.homes.terms {
		if home := &s.homes.homes[i]; !s.exact && s.terms <= match.FlatTerms && s.sendable(home) && !home.Dense() {
			question.listed = append(question.listed, &wire.SearchStripes_Listed{Term: term, Items: home.Sorted()})
		}
	}
	err = s.ask(ctx, question)
	return s.answers.total, err
}

// everyStripe returns the stripes that may hold matches, newest first.
func (s *scan) everyStripe(ctx context.Context) ([]uint32, error) {
	candidates, _, err := s.candidates(ctx)
	if err != nil {
		return nil, err
	}
	stripes, _ := s.stripesOf(candidates, math.MaxUint32, math.MaxInt)
	return stripes, nil
}

// stripesOf returns up to limit stripes that hold items, going back from an
// ordinal, and the ordinal to go on from, which is zero at the end.
func (s *scan) stripesOf(items *wire.Home, newest uint32, limit int) (stripes []uint32, next uint32) {
	// A large term is in most stripes, and asking one costs less than looking.
	if items.Count >= wire.ManyItems {
		items = &wire.Home{Newest: items.Newest, Omitted: true}
	}
	for s.stripes = s.stripes[:0]; newest > 0 && len(s.stripes) < limit; newest = s.beforeStripe(s.stripes[len(s.stripes)-1]) {
		found := items.Previous(newest)
		if found == 0 {
			return s.stripes, 0
		}
		s.stripes = append(s.stripes, found>>s.stripeBits)
	}
	return s.stripes, newest
}

// beforeStripe returns the last ordinal before a stripe, or zero.
func (s *scan) beforeStripe(stripe uint32) uint32 { return max(stripe<<s.stripeBits, 1) - 1 }

// ordinalAfter returns the ordinal of the match that follows the newest skipped ones, or zero.
func (s *scan) ordinalAfter(ctx context.Context, skipped uint64) (uint32, error) {
	stripes, err := s.everyStripe(ctx)
	counts := make([]uint64, len(stripes))
	if err == nil {
		err = s.ask(ctx, question{stripes: stripes, count: true, counts: counts})
	}
	for i := 0; i < len(counts) && err == nil; i++ {
		if skipped >= counts[i] {
			skipped -= counts[i]
			continue
		}
		err := s.ask(ctx, question{stripes: stripes[i : i+1], newest: math.MaxUint32, skip: uint32(skipped), limit: 1})
		if len(s.answers.cards) == 0 { // the stripe has lost matches since it was counted
			return s.beforeStripe(stripes[i]), err
		}
		return record.OrdinalOf(s.answers.cards[0]), nil
	}
	return 0, err
}
