package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// probe returns, for each listing, those of its ordinals that one side does not list.
type probe func(context.Context, []*wire.Listing) ([]*wire.Listing, error)

func (r *run) slotOfPostings(l *wire.Listing) place.Slot {
	return place.Stripe(l.Namespace, l.Stripe(r.stripeBits))
}

func slotOfHome(l *wire.Listing) place.Slot { return place.Home(l.Term) }

func (r *run) probePostings(ctx context.Context, listings []*wire.Listing) ([]*wire.Listing, error) {
	return lookUp(ctx, r, listings, r.slotOfPostings, func(share []*wire.Listing) *wire.Inspect {
		return &wire.Inspect{Op: &wire.Inspect_ProbePostings{ProbePostings: &wire.Inspect_Listings{Listings: share}}}
	}, (*wire.Inspection).GetListings)
}

func (r *run) probeHomes(ctx context.Context, listings []*wire.Listing) ([]*wire.Listing, error) {
	return lookUp(ctx, r, listings, slotOfHome, func(share []*wire.Listing) *wire.Inspect {
		return &wire.Inspect{Op: &wire.Inspect_ProbeHomes{ProbeHomes: &wire.Inspect_Listings{Listings: share}}}
	}, (*wire.Inspection).GetListings)
}

// direction is one way to compare postings and homes: all that this side lists, the other must.
type direction struct {
	this, other probe
	// wording takes a namespace, a term and an item.
	wording string
	doubted suspects[*wire.Listing]
}

func (r *run) newDirection(ctx context.Context, this, other probe, wording string) *direction {
	d := &direction{this: this, other: other, wording: wording}
	d.doubted.recheck = func(listings []*wire.Listing) error { return r.recheckListings(ctx, d, listings) }
	return d
}

// lookUp makes a suspect of each ordinal that the other side does not list.
func (d *direction) lookUp(ctx context.Context, listings []*wire.Listing) error {
	unlisted, err := d.other(ctx, listings)
	for i := 0; i < len(listings) && err == nil; i++ {
		for _, ordinal := range unlisted[i].Ordinals {
			if err := d.doubted.add(&wire.Listing{Namespace: listings[i].Namespace, Term: listings[i].Term, Ordinals: []uint32{ordinal}}); err != nil {
				return err
			}
		}
	}
	return err
}

// checkTerms compares postings with homes. A split home lists nothing to weigh, so its postings are all looked up.
func (r *run) checkTerms(ctx context.Context) error {
	toHomes := r.newDirection(ctx, r.probePostings, r.probeHomes, "%s: the home of %s lacks %s, which its stripe lists.")
	toPostings := r.newDirection(ctx, r.probeHomes, r.probePostings, "%s: the home of %s lists %s, which its stripe does not.")
	b, split := newBalance(), map[uint32]bool{}
	homeSlots, err := r.survey(ctx, wire.Survey_HOMES, func(slot place.Slot, page *wire.Inspection) error {
		for _, term := range page.GetSplitTerms() {
			split[term] = true
			if err := r.checkSplit(ctx, term); err != nil {
				return err
			}
		}
		known, unknown, err := r.addNamespaces(ctx, page.GetListings())
		r.reportUnknown(unknown)
		weighListings(b, copied, known, slot, slotOfHome)
		return err
	})
	if err != nil {
		return err
	}
	postingsSlots, err := r.survey(ctx, wire.Survey_POSTINGS, func(slot place.Slot, page *wire.Inspection) error {
		ofSplit := slices.DeleteFunc(slices.Clone(page.GetListings()), func(l *wire.Listing) bool { return !split[l.Term] })
		weighListings(b, source, withoutTerms(page.GetListings(), split), slot, r.slotOfPostings)
		return toHomes.lookUp(ctx, ofSplit)
	})
	if b.even() {
		postingsSlots, homeSlots = place.Set{}, place.Set{}
	}
	if err == nil {
		err = r.revisit(ctx, wire.Survey_POSTINGS, postingsSlots, func(page *wire.Inspection) error {
			return toHomes.lookUp(ctx, doubtedListings(withoutTerms(page.GetListings(), split), b))
		})
	}
	if err = toHomes.doubted.finish(err); err != nil {
		return err
	}
	return toPostings.doubted.finish(r.revisit(ctx, wire.Survey_HOMES, homeSlots, func(page *wire.Inspection) error {
		known, _, err := r.addNamespaces(ctx, doubtedListings(page.GetListings(), b))
		if err != nil {
			return err
		}
		return toPostings.lookUp(ctx, known)
	}))
}

func withoutTerms(listings []*wire.Listing, terms map[uint32]bool) []*wire.Listing {
	return slices.DeleteFunc(listings, func(l *wire.Listing) bool { return terms[l.Term] })
}

func weighListings(b balance, s side, listings []*wire.Listing, slot place.Slot, slotOf func(*wire.Listing) place.Slot) {
	for _, l := range listings {
		proper := slotOf(l)
		for _, ordinal := range l.Ordinals {
			b.weigh(s, entry{l.Term, ordinal}, uint64(l.Namespace), slot, proper)
		}
	}
}

// doubtedListings cuts listings down to the ordinals that are in doubt.
func doubtedListings(listings []*wire.Listing, b balance) []*wire.Listing {
	return slices.DeleteFunc(listings, func(l *wire.Listing) bool {
		l.Ordinals = slices.DeleteFunc(l.Ordinals, func(ordinal uint32) bool { return !b.doubts(entry{l.Term, ordinal}) })
		return len(l.Ordinals) == 0
	})
}

// recheckListings takes listings of one ordinal each.
func (r *run) recheckListings(ctx context.Context, d *direction, listings []*wire.Listing) error {
	items := make([]*wire.Summary, len(listings))
	for i, listing := range listings {
		items[i] = &wire.Summary{Namespace: listing.Namespace, Ordinal: listing.Ordinals[0]}
	}
	var absentHere, absentThere []*wire.Listing
	cards, err := r.whileUnchanged(ctx,
		func() ([]*wire.Summary, error) { return r.findCards(ctx, items) },
		func() (err error) {
			if absentHere, err = d.this(ctx, listings); err == nil {
				absentThere, err = d.other(ctx, listings)
			}
			return err
		})
	for i, card := range cards {
		if card != nil && len(absentHere[i].Ordinals) == 0 && len(absentThere[i].Ordinals) > 0 {
			r.damage.noteHome(listings[i].Term)
			r.report(func() string {
				return fmt.Sprintf(d.wording, r.nameNamespace(ctx, card.Namespace), r.nameTerm(ctx, listings[i].Term), nameItem(card, items[i].Ordinal))
			})
		}
	}
	return err
}

// addNamespaces gives the listings of homes their namespaces, and sets apart those of terms that the catalog never made.
func (r *run) addNamespaces(ctx context.Context, listings []*wire.Listing) (known, unknown []*wire.Listing, err error) {
	numbers := make([]uint32, len(listings))
	for i, listing := range listings {
		numbers[i] = listing.Term
	}
	terms, err := r.findTerms(ctx, slices.Compact(numbers))
	if err != nil {
		return nil, nil, err
	}
	for _, listing := range listings {
		if term := terms[listing.Term]; term != nil {
			listing.Namespace, known = namespaceOf(term), append(known, listing)
		} else {
			unknown = append(unknown, listing)
		}
	}
	return known, unknown, nil
}

// reportUnknown needs no recheck: a term is made before any item has it.
func (r *run) reportUnknown(listings []*wire.Listing) {
	for _, listing := range listings {
		r.damage.noteHome(listing.Term)
		for _, ordinal := range listing.Ordinals {
			r.report(func() string {
				return fmt.Sprintf("Slot %d: the home of term %d lists ordinal %d, and the catalog has no such term.", slotOfHome(listing), listing.Term, ordinal)
			})
		}
	}
}
