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

// AppendCardTerms is Record.AppendTerms for an encoded card, whose stamps it passes over. It
// also returns the length of the prefix that decodes to the card with no tags.
func AppendCardTerms(terms []uint32, card []byte, namespace uint32) (_ []uint32, headBytes int, err error) {
	in := codec.NewReader(card)
	in.Bytes()
	var head Record
	head.readHead(&in)
	if headBytes = len(card) - len(in.Rest()); !head.Exists {
		return terms, headBytes, in.Err()
	}
	for terms = head.appendLabels(terms, namespace, in.More()); in.More(); {
		term, stamped := splitFlag(in.Uvarint())
		if terms = append(terms, uint32(term)); stamped {
			in.Uvarint()
			in.Bytes()
		}
	}
	return terms, headBytes, in.Err()
}

// OrdinalOf returns the ordinal of an encoded card.
func OrdinalOf(card []byte) uint32 {
	in := codec.NewReader(card)
	in.Bytes()
	return uint32(in.Uvarint())
}
