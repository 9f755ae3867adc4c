package verify

import (
	"context"
	"fmt"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func (r *run) findRecords(ctx context.Context, wanted []*wire.Summary) ([]*wire.Summary, error) {
	return lookUp(ctx, r, wanted, func(s *wire.Summary) place.Slot { return place.Item(s.Namespace, s.Id) },
		func(share []*wire.Summary) *wire.Inspect {
			return &wire.Inspect{Op: &wire.Inspect_FindRecords{FindRecords: &wire.Inspect_Summaries{Summaries: share}}}
		}, (*wire.Inspection).GetSummaries)
}

func (r *run) findCards(ctx context.Context, wanted []*wire.Summary) ([]*wire.Summary, error) {
	return lookUp(ctx, r, wanted, func(s *wire.Summary) place.Slot { return place.Stripe(s.Namespace, s.Ordinal>>r.stripeBits) },
		func(share []*wire.Summary) *wire.Inspect {
			return &wire.Inspect{Op: &wire.Inspect_FindCards{FindCards: &wire.Inspect_Summaries{Summaries: share}}}
		}, (*wire.Inspection).GetSummaries)
}

// checkRecords counts the items, and finds those whose card is missing or not their record.
func (r *run) checkRecords(ctx context.Context) error {
	doubted := suspects[*wire.Summary]{recheck: func(items []*wire.Summary) error { return r.recheckRecords(ctx, items) }}
	err := r.survey(ctx, wire.Survey_RECORDS, func(page *wire.Inspection) error {
		records := page.GetSummaries()
		cards, err := r.findCards(ctx, records)
		for i := 0; i < len(records) && err == nil; i++ {
			if records[i].Exists {
				r.result.Items++
			}
			if cards[i].Checksum != records[i].Checksum {
				err = doubted.add(records[i])
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return doubted.flush()
}

func (r *run) recheckRecords(ctx context.Context, items []*wire.Summary) error {
	var cards []*wire.Summary
	records, err := r.whileUnchanged(ctx,
		func() ([]*wire.Summary, error) { return r.findRecords(ctx, items) },
		func() (err error) { cards, err = r.findCards(ctx, items); return err })
	for i, record := range records {
		if record != nil && record.Checksum != cards[i].Checksum {
			r.damage.noteCard(record)
			r.report(func() string {
				return fmt.Sprintf("%s: %s %s.", r.nameNamespace(ctx, record.Namespace), nameItem(items[i], items[i].Ordinal), contrast(record, cards[i]))
			})
		}
	}
	return err
}

// contrast says how a card differs from the record that it should copy.
func contrast(record, card *wire.Summary) string {
	switch {
	case card.Checksum == 0:
		return "has no card"
	case card.Id != record.Id:
		return fmt.Sprintf("has no card: that of %q is in its place", card.Id)
	case card.Version < record.Version:
		return fmt.Sprintf("is at version %d, and its card is stale, at version %d", record.Version, card.Version)
	default:
		return fmt.Sprintf("is at version %d, and differs from its card, at version %d", record.Version, card.Version)
	}
}

// checkCards finds cards that have no item. It needs no recheck: a record comes
// before its card, and keeps its ordinal for good.
func (r *run) checkCards(ctx context.Context) error {
	return r.survey(ctx, wire.Survey_CARDS, func(page *wire.Inspection) error {
		records, err := r.findRecords(ctx, page.GetSummaries())
		if err != nil {
			return err
		}
		for i, card := range page.GetSummaries() {
			if records[i].Checksum == 0 || records[i].Ordinal != card.Ordinal {
				r.damage.noteStray(card, r.stripeBits)
				r.report(func() string {
					return fmt.Sprintf("%s: the card of %s has no item record.", r.nameNamespace(ctx, card.Namespace), nameItem(card, card.Ordinal))
				})
			}
		}
		return nil
	})
}

// checkStripes has each stripe compare its postings with its cards. All that it finds are faults.
func (r *run) checkStripes(ctx context.Context) error {
	return r.survey(ctx, wire.Survey_STRIPES, func(*wire.Inspection) error { return nil })
}
