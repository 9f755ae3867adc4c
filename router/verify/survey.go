package verify

import (
	"context"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// survey visits every page of a subject, in every slot, and reports its faults. It returns the slots that list anything.
func (r *run) survey(ctx context.Context, subject wire.Survey_Subject, visit func(place.Slot, *wire.Inspection) error) (filled place.Set, err error) {
	for i := 0; i < place.Slots && err == nil; i++ {
		slot := place.Slot(i)
		err = r.revisit(ctx, subject, place.Only(slot), func(page *wire.Inspection) error {
			r.reportFaults(ctx, page)
			r.damage.noteFaults(page.GetFaults(), r.stripeBits)
			if len(page.GetSummaries())+len(page.GetListings()) > 0 {
				filled.Add(slot)
			}
			return visit(slot, page)
		})
	}
	return filled, err
}

// revisit visits every page of a subject in some slots, and reports nothing.
func (r *run) revisit(ctx context.Context, subject wire.Survey_Subject, slots place.Set, visit func(*wire.Inspection) error) error {
	for slot := range slots.All() {
		for from, more := (*wire.Survey_Cursor)(nil), true; more; more = from != nil {
			pages, err := lookUp(ctx, r, []*wire.Survey{{Subject: subject, Slot: uint32(slot), From: from}},
				func(*wire.Survey) place.Slot { return slot },
				func(surveys []*wire.Survey) *wire.Inspect {
					return &wire.Inspect{Op: &wire.Inspect_Survey{Survey: surveys[0]}}
				},
				func(page *wire.Inspection) []*wire.Inspection { return []*wire.Inspection{page} })
			if err != nil {
				return err
			}
			if err := visit(pages[0]); err != nil {
				return err
			}
			from = pages[0].GetNext()
		}
	}
	return nil
}
