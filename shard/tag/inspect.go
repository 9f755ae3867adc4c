package tag

import (
	"bytes"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
	"github.com/tagshard/tagshard/shard/survey"
)

// Survey fills a page with the listings of homes.
func Survey(page *survey.Page) {
	for key, stored := range page.Rows(rows.Home) {
		if h, err := decodeHome(stored); err != nil {
			page.AddUnreadable(key)
		} else if h.split != nil {
			page.SplitTerms = append(page.SplitTerms, rows.KeyNumber(key, 0))
		} else if !h.survey(page, key) {
			return
		}
	}
}

// survey reports whether all of a home fitted the page. It takes the home apart.
func (h *home) survey(page *survey.Page, key []byte) bool {
	term, count, items := rows.KeyNumber(key, 0), h.count(), h.few
	if h.many != nil {
		items = h.many.working.ToArray()
	}
	slices.Sort(items)
	if items = slices.Compact(items); !page.AddListings(key, 0, term, items) {
		return false
	}
	if count != uint64(len(items)) {
		page.AddFault(&wire.Fault{Kind: wire.Fault_MISCOUNTED, Row: bytes.Clone(key), Term: term})
	}
	return true
}

// Probe returns those of a listing's ordinals that the term's home does not list.
func (s *Homes) Probe(listing *wire.Listing) *wire.Listing {
	h := s.homes.Glance(listing.Term)
	return survey.Unlisted(listing, h.lists)
}
