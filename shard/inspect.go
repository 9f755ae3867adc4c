package shard

import (
	"bytes"
	"context"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/item"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/stripe"
	"github.com/tagshard/tagshard/shard/survey"
	"github.com/tagshard/tagshard/shard/tag"
)

// FrozenChecksums returns a checksum for each slot and kind of row in a frozen view, and releases it.
func (g *Group) FrozenChecksums(ctx context.Context, wanted *wire.Inspect_Checksums) (*wire.Inspection, error) {
	return g.Checksums(ctx, wanted, rows.KindBytes, rows.NameKey)
}

// Inspect answers a verify's survey or lookups.
func (g *Group) Inspect(inspect *wire.Inspect) (answer *wire.Inspection, err error) {
	answer = &wire.Inspection{}
	switch op := inspect.Op.(type) {
	case *wire.Inspect_Survey:
		return g.survey(op.Survey)
	case *wire.Inspect_FindRecords:
		slotOf := func(s *wire.Summary) place.Slot { return place.Item(s.Namespace, s.Id) }
		answer.Summaries, err = lookUp(g, op.FindRecords.Summaries, slotOf, g.items.Find)
	case *wire.Inspect_FindCards:
		slotOf := func(s *wire.Summary) place.Slot { return place.Stripe(s.Namespace, s.Ordinal>>g.stripeBits) }
		answer.Summaries, err = lookUp(g, op.FindCards.Summaries, slotOf, g.stripes.Find)
	case *wire.Inspect_ProbePostings:
		slotOf := func(l *wire.Listing) place.Slot { return place.Stripe(l.Namespace, l.Stripe(g.stripeBits)) }
		answer.Listings, err = lookUp(g, op.ProbePostings.Listings, slotOf, g.stripes.Probe)
	case *wire.Inspect_ProbeHomes:
		slotOf := func(l *wire.Listing) place.Slot { return place.Home(l.Term) }
		answer.Listings, err = lookUp(g, op.ProbeHomes.Listings, slotOf, g.homes.Probe)
	default:
		err = wire.Refuse(wire.Refusal_REJECTED, "a shard group has no inspection %T", op)
	}
	return answer, err
}

// lookUp takes the lock for one question at a time, so that it holds up no write.
func lookUp[T any](g *Group, questions []T, slotOf func(T) place.Slot, answer func(T) T) ([]T, error) {
	answers := make([]T, len(questions))
	for i, question := range questions {
		if err := g.read(place.Only(slotOf(question)), func() { answers[i] = answer(question) }); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// survey takes the lock only to open a view.
func (g *Group) survey(request *wire.Survey) (*wire.Inspection, error) {
	var first, last rows.Kind
	var fill func(*survey.Page)
	switch request.Subject {
	case wire.Survey_RECORDS:
		first, last, fill = rows.Item, rows.Item, item.Survey
	case wire.Survey_CARDS:
		first, last, fill = rows.CardPage, rows.CardPage, g.stripes.SurveyCards
	case wire.Survey_POSTINGS:
		first, last, fill = rows.Postings, rows.Postings, stripe.SurveyPostings
	case wire.Survey_HOMES:
		first, last, fill = rows.Home, rows.Home, tag.Survey
	case wire.Survey_STRIPES:
		first, last, fill = rows.CardPage, rows.Postings, g.stripes.Audit
	default:
		return nil, wire.Refuse(wire.Refusal_REJECTED, "a shard group has no survey %v", request.Subject)
	}
	slot := place.Slot(request.Slot)
	start := rows.AppendKey(nil, slot, first)
	if from := request.From.GetRow(); first == last && bytes.HasPrefix(from, start) {
		start = from // changed rows that earlier pages have shown need not be encoded again
	}
	var view *rows.View
	if err := g.read(place.Only(slot), func() { view = g.View(start, rows.AppendKey(nil, slot, last+1)) }); err != nil {
		return nil, err
	}
	defer view.Close()
	page := survey.NewPage(request, view, g.stripeBits)
	fill(page)
	return page.Inspection, nil
}
