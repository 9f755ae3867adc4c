package stripe

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
)

// maxPageBits sets how many cards share a row. A row for each card would cost a
// Pebble read for each hit; a row for each stripe would be rewritten whole at
// every checkpoint.
const maxPageBits = 5

const (
	pageCards       = 1 << maxPageBits
	pageHeaderBytes = 4 * pageCards
)

// page holds the cards of consecutive ordinals: the end offset of each, then their
// bytes. It is never modified, so a card can outlive the lock. Nil holds no cards.
type page []byte

// card returns the card at index i, which is empty if no item was ever there.
func (p page) card(i uint32) []byte {
	if p == nil {
		return nil
	}
	start, end := uint32(pageHeaderBytes), p.end(i)
	if i > 0 {
		start = p.end(i - 1)
	}
	return p[start:end:end]
}

func (p page) end(i uint32) uint32 { return binary.LittleEndian.Uint32(p[4*i:]) }

func (p page) cards() (cards [pageCards][]byte) {
	for i := range cards {
		cards[i] = p.card(uint32(i))
	}
	return cards
}

func packPage(cards *[pageCards][]byte) page {
	size := pageHeaderBytes
	for _, card := range cards {
		size += len(card)
	}
	if size == pageHeaderBytes {
		return nil
	}
	packed := make(page, pageHeaderBytes, size)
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
	return data, nil
}
