package stripe

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/match"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

// fewCards is the most matches in a stripe that do not earn it a column: their cards are decoded instead.
const fewCards = 64

// Counter answers a tally by scanning, a stripe at a time.
type Counter struct {
	stripes *Stripes
	request *wire.Tally
	counts  *tally.Counts

	expr    *wire.Expr
	scopes  tally.Counts // as a set
	unswept *wire.Expr   // the items that hold a number to be rewritten

	positions, tags []uint32 // buffers
}

// NewCounter returns a counter that adds to counts.
func (s *Stripes) NewCounter(request *wire.Tally, counts *tally.Counts) *Counter {
	c := &Counter{stripes: s, request: request, counts: counts, expr: request.Expr}
	if c.expr == nil {
		c.expr = match.Term(record.AllTerm(request.Namespace))
	}
	c.scopes.AddEach(request.Scopes)
	c.unswept = &wire.Expr{Op: wire.Expr_OR}
	for number := range request.Rewrites {
		c.unswept.Include = append(c.unswept.Include, match.Term(number))
	}
	return c
}

// Add counts one stripe. It needs the lock, at least shared.
func (c *Counter) Add(stripe uint32) {
	id := stripeIDOf(c.request.Namespace, stripe)
	matches := c.stripes.evaluate(c.expr, id)
	if unswept := c.stripes.evaluate(c.unswept, id); matches.Intersects(unswept) {
		source, positions := c.locate(id, roaring.And(matches, unswept))
		source.countRewritten(c.counts, positions, c.request.Window, c.request.Rewrites)
		matches = roaring.AndNot(matches, unswept)
	}
	source, positions := c.locate(id, matches)
	c.tags = source.count(c.counts, positions, c.request.Window, c.tags)
}

// locate returns a column that has the items, and the positions of those in the request's scopes.
func (c *Counter) locate(id stripeID, items *roaring.Bitmap) (*column, []uint32) {
	s, count := c.stripes, int(items.GetCardinality())
	positions := slices.Grow(c.positions[:0], count)[:count]
	c.positions = positions
	items.ManyIterator().NextMany(positions)
	source := s.columns.Peek(id)
	if source == nil && count <= fewCards {
		source = &column{}
		s.eachRecord(id, positions, func(i int, item *record.Record) {
			positions[i] = uint32(i)
			source.set(uint32(i), item)
		})
	} else {
		source = s.columns.Get(id, func() (*column, int) { return s.buildColumn(id) })
		for i, ordinal := range positions {
			positions[i] = s.indexInStripe(ordinal)
		}
	}
	if len(c.request.Scopes) > 0 {
		positions = source.inScopes(positions, &c.scopes)
	}
	return source, positions
}

func (s *Stripes) buildColumn(id stripeID) (built *column, bytes int) {
	built = &column{}
	ordinals := s.evaluate(match.Term(record.AllTerm(id.namespace())), id).ToArray()
	s.eachRecord(id, ordinals, func(i int, item *record.Record) { built.set(s.indexInStripe(ordinals[i]), item) })
	return built, built.bytes()
}

// eachRecord decodes the cards at ascending ordinals. It brings no page into memory, where it would push out others.
func (s *Stripes) eachRecord(id stripeID, ordinals []uint32, visit func(i int, item *record.Record)) {
	var item record.Card
	var cards page
	var held pageKey
	for i, ordinal := range ordinals {
		if key := s.pageOf(id.namespace(), ordinal); i == 0 || key != held {
			cards, held = s.pages.Peek(key), key
		}
		rows.Must(item.Decode(cards.card(s.indexInPage(ordinal))))
		visit(i, &item.Record)
	}
}
