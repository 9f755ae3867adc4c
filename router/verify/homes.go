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

func (r *run) probePostings(ctx context.Context, listings []*wire.Listing) ([]*wire.Listing, error) {
	return lookUp(ctx, r, listings, func(l *wire.Listing) place.Slot { return place.Stripe(l.Namespace, l.Stripe(r.stripeBits)) },
		func(share []*wire.Listing) *wire.Inspect {
			return &wire.Inspect{Op: &wire.Inspect_ProbePostings{ProbePostings: &wire.Inspect_Listings{Listings: share}}}
		}, (*wire.Inspection).GetListings)
}

func (r *run) probeHomes(ctx context.Context, listings []*wire.Listing) ([]*wire.Listing, error) {
	return lookUp(ctx, r, listings, func(l *wire.Listing) place.Slot { return place.Home(l.Term) },
		func(share []*wire.Listing) *wire.Inspect {
			return &wire.Inspect{Op: &wire.Inspect_ProbeHomes{ProbeHomes: &wire.Inspect_Listings{Listings: share}}}
		}, (*wire.Inspection).GetListings)
}

// direction is one way to compare postings and homes: all that this side lists, the other must.
type direction struct {
	subject     wire.Survey_Subject
	this, other probe
	// complete returns the listings of a page that are worth a probe, with their namespaces.
	complete func(context.Context, []*wire.Listing) ([]*wire.Listing, error)
	// wording takes a namespace, a term and an item.
	wording string
}

// checkPostings finds postings that their term's home lacks.
func (r *run) checkPostings(ctx context.Context) error {
	return r.compare(ctx, direction{
		subject: wire.Survey_POSTINGS, this: r.probePostings, other: r.probeHomes,
		complete: func(_ context.Context, listings []*wire.Listing) ([]*wire.Listing, error) { return listings, nil },
		wording:  "%s: the home of %s lacks %s, which its stripe lists.",
	})
}

// checkHomes finds ordinals in homes that their stripe does not list.
func (r *run) checkHomes(ctx context.Context) error {
	return r.compare(ctx, direction{
		subject: wire.Survey_HOMES, this: r.probeHomes, other: r.probePostings, complete: r.addNamespaces,
		wording: "%s: the home of %s lists %s, which its stripe does not.",
	})
}

func (r *run) compare(ctx context.Context, d direction) error {
	doubted := suspects[*wire.Listing]{recheck: func(listings []*wire.Listing) error { return r.recheckListings(ctx, d, listings) }}
	err := r.survey(ctx, d.subject, func(page *wire.Inspection) error {
		for _, term := range page.GetSplitTerms() {
			if err := r.checkSplit(ctx, term); err != nil {
				return err
			}
		}
		listings, err := d.complete(ctx, page.GetListings())
		if err != nil {
			return err
		}
		unlisted, err := d.other(ctx, listings)
		if err != nil {
			return err
		}
		for i, listing := range listings {
			for _, ordinal := range unlisted[i].Ordinals {
				if err := doubted.add(&wire.Listing{Namespace: listing.Namespace, Term: listing.Term, Ordinals: []uint32{ordinal}}); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return doubted.flush()
}

// checkSplit compares the count of a split home with its stripes'. The two may differ by no
// more than the changes that the home takes from before the stripes are read until a round after.
func (r *run) checkSplit(ctx context.Context, term uint32) error {
	describe := func() (*wire.Heat, error) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		return r.cluster.DescribeHome(ctx, term)
	}
	before, err := describe()
	if err != nil {
		return err
	}
	var listed uint64
	if err := r.cluster.ReadPostings(ctx, before, func(_ []byte, count uint64) error { listed += count; return nil }); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	after, err := describe()
	if err != nil || before.Shape != wire.Heat_SPLIT || after.Shape != wire.Heat_SPLIT || after.Changes < before.Changes {
		return err
	}
	if max(listed, before.Count)-min(listed, before.Count) > after.Changes-before.Changes {
		r.damage.noteHome(term)
		r.report(func() string {
			return fmt.Sprintf("%s: the split home of %s counts %d items, and its stripes list %d.", r.nameNamespace(ctx, before.Namespace), r.nameTerm(ctx, term), before.Count, listed)
		})
	}
	return nil
}

// recheckListings takes listings of one ordinal each.
func (r *run) recheckListings(ctx context.Context, d direction, listings []*wire.Listing) error {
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

// addNamespaces gives the listings of homes their namespaces, and reports and drops
// those of terms that the catalog never made. A term is made before any item has it.
func (r *run) addNamespaces(ctx context.Context, listings []*wire.Listing) ([]*wire.Listing, error) {
	numbers := make([]uint32, len(listings))
	for i, listing := range listings {
		numbers[i] = listing.Term
	}
	terms, err := r.findTerms(ctx, slices.Compact(numbers))
	if err != nil {
		return nil, err
	}
	known := make([]*wire.Listing, 0, len(listings))
	for _, listing := range listings {
		if term := terms[listing.Term]; term != nil {
			known = append(known, &wire.Listing{Namespace: namespaceOf(term), Term: listing.Term, Ordinals: listing.Ordinals})
			continue
		}
		r.damage.noteHome(listing.Term)
		for _, ordinal := range listing.Ordinals {
			r.report(func() string {
				return fmt.Sprintf("Slot %d: the home of term %d lists ordinal %d, and the catalog has no such term.", place.Home(listing.Term), listing.Term, ordinal)
			})
		}
	}
	return known, nil
}
