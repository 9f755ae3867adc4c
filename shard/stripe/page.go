package stripe

import (
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
)

// maxPageBits sets how many cards share a row. A row for each card would cost a
// Pebble read for each hit; a row for each stripe would be read whole for one.
const maxPageBits = 5

const (
	pageCards       = 1 << maxPageBits
	pageHeaderBytes = 4 * pageCards
)

// page holds the cards of consecutive ordinals: the end offset of each, then their bytes. In memory,
// the latest amendments may follow, which spares most writes copying the page. It is only ever appended to,
// so a card can outlive the lock. Nil holds no cards.
type page []byte

// card returns the card at index i, which is empty if no item was ever there.
func (p page) card(i uint32) []byte {
	if p == nil {
		return nil
	}
	card := p.packedCard(i)
	for in := codec.NewReader(p[p.end(pageCards-1):]); in.More(); {
		if at, amended := readCardAmendment(&in); at == i {
			card = amended
		}
	}
	return card
}

func (p page) packedCard(i uint32) []byte {
	start, end := uint32(pageHeaderBytes), p.end(i)
	if i > 0 {
		start = p.end(i - 1)
	}
	return p[start:end:end]
}

func (p page) end(i uint32) uint32 { return binary.LittleEndian.Uint32(p[4*i:]) }

func (p page) cards() (cards [pageCards][]byte) {
	if p != nil {
		for i := range cards {
			cards[i] = p.packedCard(uint32(i))
		}
		amendCards(&cards, p[p.end(pageCards-1):])
	}
	return cards
}

// packPage leaves room for so many bytes of amendments.
func packPage(cards *[pageCards][]byte, room int) page {
	size := pageHeaderBytes
	for _, card := range cards {
		size += len(card)
	}
	if size == pageHeaderBytes {
		return nil
	}
	packed := slices.Grow(page(nil), size+room)[:pageHeaderBytes]
	for i, card := range cards {
		packed = append(packed, card...)
		binary.LittleEndian.PutUint32(packed[4*i:], uint32(len(packed)))
	}
	return packed
}

func decodePage(data []byte) (page, error) {
	if len(data) < pageHeaderBytes {
		return nil, codec.ErrMalformed
	}
	start := uint32(pageHeaderBytes)
	for i := range uint32(pageCards) {
		end := page(data).end(i)
		if end < start || int(end) > len(data) {
			return nil, codec.ErrMalformed
		}
		start = end
	}
	return data[:start:start], nil
}

// appendCardAmendment appends the amendment that puts a card at index i of a page. An empty card removes the one there.
func appendCardAmendment(dst []byte, i uint32, card []byte) []byte {
	return codec.AppendBytes(append(dst, byte(i)), card)
}

func readCardAmendment(in *codec.Reader) (i uint32, card []byte) {
	return uint32(in.Byte() % pageCards), in.Bytes()
}

func amendCards(cards *[pageCards][]byte, amendments []byte) {
	for in := codec.NewReader(amendments); in.More(); {
		i, card := readCardAmendment(&in)
		cards[i] = card
	}
}

// roomyAmendments is how many more amendments like the last a page makes room for, if that is under a quarter of it.
const roomyAmendments = 5

// amend takes whole amendments, and may write to the page's spare capacity.
func (p *page) amend(amendments []byte) {
	if len(*p)+len(amendments) <= cap(*p) {
		*p = append(*p, amendments...)
		return
	}
	cards, room := p.cards(), roomyAmendments*len(amendments)
	if room > len(*p)/4 {
		room = 0
	}
	amendCards(&cards, amendments)
	*p = packPage(&cards, room)
}

// mergePage is amend for an encoded row.
func mergePage(row, amendments []byte) (_ []byte, err error) {
	var p page
	if len(row) > 0 {
		p, err = decodePage(row)
	}
	cards := p.cards()
	amendCards(&cards, amendments)
	return packPage(&cards, 0), err
}
