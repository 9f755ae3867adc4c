package tag

import (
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
		} else if !page.AddListings(key, 0, rows.KeyNumber(key, 0), h.share()) {
			return
		}
	}
}

// Probe returns those of a listing's ordinals that the term's home does not list.
func (s *Homes) Probe(listing *wire.Listing) *wire.Listing {
	h := s.homes.Glance(listing.Term)
	return survey.Unlisted(listing, h.lists)
}
