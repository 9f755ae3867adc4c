package stripe

import "github.com/tagshard/tagshard/internal/record"

// Page is the cards of consecutive ordinals. It is immutable, so it outlives the lock.
// The zero Page holds none.
type Page struct {
	packed page
	bits   uint32
}

// Cards returns a card for each ordinal, which is empty if no item was ever there.
func (p Page) Cards() [][]byte {
	if p.packed == nil {
		return nil
	}
	cards := p.packed.cards()
	return cards[:1<<p.bits]
}

// Identity is the same for two pages only if their cards are. It is nil if there are none.
func (p Page) Identity() *byte {
	if p.packed == nil {
		return nil
	}
	return &p.packed[len(p.packed)-1]
}

// pagesAtOnce bounds how long a reader that finds no page in memory holds up writes.
const pagesAtOnce = 128

// AppendPages extends a list of a stripe's first pages by some more, and reports
// whether it now reaches the stripe's newest item.
func (s *Stripes) AppendPages(pages []Page, namespace, stripe uint32) (_ []Page, complete bool) {
	items := s.Items(namespace, stripe, record.AllTerm(namespace))
	if items.IsEmpty() {
		return pages, true
	}
	next, last := stripe<<(s.stripeBits-s.pageBits)+uint32(len(pages)), items.Maximum()>>s.pageBits
	keys := make([]pageKey, 0, pagesAtOnce)
	for ; next <= last && len(keys) < pagesAtOnce; next++ {
		keys = append(keys, pageKey{namespace, next})
	}
	var fetched [pagesAtOnce]page
	s.pages.GetAll(keys, fetched[:])
	for _, packed := range fetched[:len(keys)] {
		pages = append(pages, Page{packed, s.pageBits})
	}
	return pages, next > last
}
