package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const (
	// MaxDetails is how many differences are put in words. The rest are only counted.
	MaxDetails = 100
	// termsPerRequest keeps the catalog's lock, which new items need, for a few milliseconds.
	termsPerRequest = 256
)

// report counts a difference. It calls describe, which may look up names, only for the first.
func (r *run) report(describe func() string) {
	if r.result.Differences++; len(r.result.Details) < MaxDetails {
		r.result.Details = append(r.result.Details, describe())
	}
}

func (r *run) reportFaults(ctx context.Context, page *wire.Inspection) {
	for _, fault := range page.GetFaults() {
		r.report(func() string { return r.describeFault(ctx, fault) })
	}
	r.result.Differences += int64(page.GetFaultCount()) - int64(len(page.GetFaults()))
}

func (r *run) describeFault(ctx context.Context, fault *wire.Fault) string {
	switch fault.Kind {
	case wire.Fault_UNREADABLE:
		return fmt.Sprintf("Among %s, the row with key %q cannot be decoded.", rows.NameKey(fault.Row), fault.Row)
	case wire.Fault_MISCOUNTED:
		return fmt.Sprintf("Among %s, the count of %s is not the number of items listed.", rows.NameKey(fault.Row), r.nameTerm(ctx, fault.Term))
	}
	wording := "%s: the postings of %s lack %s, whose card has it."
	if fault.Kind == wire.Fault_POSTING_EXTRA {
		wording = "%s: the postings of %s list %s, whose card does not have it."
	}
	cards, _ := r.findCards(ctx, []*wire.Summary{fault.Item}) // the ordinal alone will do
	return fmt.Sprintf(wording, r.nameNamespace(ctx, fault.Item.Namespace), r.nameTerm(ctx, fault.Term), nameItem(cards[0], fault.Item.Ordinal))
}

func nameItem(item *wire.Summary, ordinal uint32) string {
	if item.GetId() == "" {
		return fmt.Sprintf("ordinal %d", ordinal)
	}
	return fmt.Sprintf("item %q (ordinal %d)", item.Id, ordinal)
}

// nameNamespace starts a sentence. Like nameTerm, it falls back on the number.
func (r *run) nameNamespace(ctx context.Context, number uint32) string {
	if terms, _ := r.findTerms(ctx, []uint32{number}); terms[number].GetKind() == wire.Term_NAMESPACE {
		return fmt.Sprintf("Namespace %q", terms[number].Key)
	}
	return fmt.Sprintf("Namespace number %d", number)
}

func (r *run) nameTerm(ctx context.Context, number uint32) string {
	terms, _ := r.findTerms(ctx, []uint32{number})
	switch term := terms[number]; {
	case term == nil:
		return fmt.Sprintf("term %d", number)
	case term.Kind == wire.Term_TAG:
		return fmt.Sprintf("tag %q", term.Name)
	case term.Kind != wire.Term_NAMESPACE:
		return fmt.Sprintf("%s %q", strings.ToLower(term.Kind.String()), term.Key)
	case number == record.AllTerm(term.Number):
		return "all items"
	default:
		return "untagged items"
	}
}

// findTerms returns the catalog's terms by number; for a namespace's own terms, the
// namespace. It goes past the router's dictionary, whose cache it would flush.
func (r *run) findTerms(ctx context.Context, numbers []uint32) (map[uint32]*wire.Term, error) {
	found := map[uint32]*wire.Term{}
	// Only the first of a namespace's numbers has an entry.
	for back := range uint32(record.NamespaceTerms) {
		numbers = slices.DeleteFunc(numbers, func(number uint32) bool { return found[number] != nil || number <= back })
		for chunk := range slices.Chunk(numbers, termsPerRequest) {
			find := &wire.FindTerms{}
			for _, number := range chunk {
				find.Terms = append(find.Terms, &wire.Term{Number: number - back})
			}
			reply, err := r.call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_FindTerms{FindTerms: find}})
			if err != nil {
				return nil, err
			}
			for i, term := range reply.Terms {
				if term.Number != 0 && (back == 0 || term.Kind == wire.Term_NAMESPACE) {
					found[chunk[i]] = term
				}
			}
		}
	}
	return found, nil
}

func namespaceOf(term *wire.Term) uint32 {
	if term.Kind == wire.Term_NAMESPACE {
		return term.Number
	}
	return term.Namespace
}
