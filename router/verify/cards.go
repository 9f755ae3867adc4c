package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

func slotOfRecord(s *wire.Summary) place.Slot { return place.Item(s.Namespace, s.Id) }

func (r *run) slotOfCard(s *wire.Summary) place.Slot {
	return place.Stripe(s.Namespace, s.Ordinal>>r.stripeBits)
}

func (r *run) findRecords(ctx context.Context, wanted []*wire.Summary) ([]*wire.Summary, error) {
	return lookUp(ctx, r, wanted, slotOfRecord, func(share []*wire.Summary) *wire.Inspect {
		return &wire.Inspect{Op: &wire.Inspect_FindRecords{FindRecords: &wire.Inspect_Summaries{Summaries: share}}}
	}, (*wire.Inspection).GetSummaries)
}

func (r *run) findCards(ctx context.Context, wanted []*wire.Summary) ([]*wire.Summary, error) {
	return lookUp(ctx, r, wanted, r.slotOfCard, func(share []*wire.Summary) *wire.Inspect {
		return &wire.Inspect{Op: &wire.Inspect_FindCards{FindCards: &wire.Inspect_Summaries{Summaries: share}}}
	}, (*wire.Inspection).GetSummaries)
}

// checkItems counts the items, and compares their records with their cards.
func (r *run) checkItems(ctx context.Context) error {
	b := newBalance()
	weigh := func(s side, slotOf func(*wire.Summary) place.Slot) func(place.Slot, *wire.Inspection) error {
		return func(slot place.Slot, page *wire.Inspection) error {
			for _, item := range page.GetSummaries() {
				if b.weigh(s, entry{item.Namespace, item.Ordinal}, item.Checksum>>1, slot, slotOf(item)); s == source && item.Exists {
					r.result.Items++
				}
			}
			return nil
		}
	}
	recordSlots, err := r.survey(ctx, wire.Survey_RECORDS, weigh(source, slotOfRecord))
	if err != nil {
		return err
	}
	cardSlots, err := r.survey(ctx, wire.Survey_CARDS, weigh(copied, r.slotOfCard))
	if err != nil || b.even() {
		return err
	}
	if err := r.checkRecords(ctx, recordSlots, b); err != nil {
		return err
	}
	return r.checkCards(ctx, cardSlots, b)
}

func doubtedItems(page *wire.Inspection, b balance) []*wire.Summary {
	return slices.DeleteFunc(page.GetSummaries(), func(item *wire.Summary) bool { return !b.doubts(entry{item.Namespace, item.Ordinal}) })
}

// checkRecords finds the items whose card is missing or not their record.
func (r *run) checkRecords(ctx context.Context, slots place.Set, b balance) error {
	doubted := suspects[*wire.Summary]{recheck: func(items []*wire.Summary) error { return r.recheckRecords(ctx, items) }}
	return doubted.finish(r.revisit(ctx, wire.Survey_RECORDS, slots, func(page *wire.Inspection) error {
		records := doubtedItems(page, b)
		cards, err := r.findCards(ctx, records)
		for i := 0; i < len(records) && err == nil; i++ {
			if cards[i].Checksum != records[i].Checksum {
				err = doubted.add(records[i])
			}
		}
		return err
	}))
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
func (r *run) checkCards(ctx context.Context, slots place.Set, b balance) error {
	return r.revisit(ctx, wire.Survey_CARDS, slots, func(page *wire.Inspection) error {
		cards := doubtedItems(page, b)
		records, err := r.findRecords(ctx, cards)
		if err != nil {
			return err
		}
		for i, card := range cards {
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
	_, err := r.survey(ctx, wire.Survey_STRIPES, func(place.Slot, *wire.Inspection) error { return nil })
	return err
}
