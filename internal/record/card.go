package record

import "github.com/tagshard/tagshard/internal/codec"

// Card is an item's id and record.
type Card struct {
	ID string
	Record
}

// AppendCard appends the card of the item with the given id and encoded record.
func AppendCard(dst []byte, id string, record []byte) []byte {
	return append(codec.AppendBytes(dst, id), record...)
}

// Decode sets c from data, reusing c.Tags. Empty data is the zero Card.
func (c *Card) Decode(data []byte) error {
	if len(data) == 0 {
		c.ID = ""
		return c.Record.Decode(nil)
	}
	id, record, err := SplitCard(data)
	if c.ID = id; err != nil {
		return err
	}
	return c.Record.Decode(record)
}

// SplitCard reverses AppendCard.
func SplitCard(card []byte) (id string, record []byte, err error) {
	in := codec.NewReader(card)
	id = in.String()
	return id, in.Rest(), in.Err()
}

// WithoutTags returns the prefix of an encoded card that decodes to it with no tags.
func WithoutTags(card []byte) []byte {
	in := codec.NewReader(card)
	in.Bytes()
	var head Record
	head.readHead(&in)
	return card[:len(card)-len(in.Rest())]
}

// OrdinalOf returns the ordinal of an encoded card.
func OrdinalOf(card []byte) uint32 {
	in := codec.NewReader(card)
	in.Bytes()
	return uint32(in.Uvarint())
}
