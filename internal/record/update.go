package record

import (
	"encoding/binary"
	"slices"

	"github.com/tagshard/tagshard/internal/codec"
)

// Update is what an item tells its stripe: its card, and enough of the record before it
// for the stripe to tell which terms changed without reading the old card.
type Update struct {
	Namespace uint32
	Card      []byte
	// Resent says that what the stripe has is unknown. It must compare with its own card.
	Resent bool
	kept   uint64 // how many taggings the two records start with alike
	former []byte // the record before, less those and all that no term or count depends on
}

// AppendUpdate appends the encoded Update for a record, which is given both ways. It consumes
// former, the record before, which is nil for a card that is resent.
func AppendUpdate(dst []byte, namespace uint32, id string, former, next *Record, encoded []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(namespace))
	if former == nil {
		return AppendCard(append(dst, 0, 0), id, encoded)
	}
	kept := 0
	for kept < min(len(former.Tags), len(next.Tags)) && former.Tags[kept] == next.Tags[kept] {
		kept++
	}
	var buffer [64]byte
	rest := buffer[:0]
	if former.Exists {
		for i := range former.Tags {
			former.Tags[i].User = ""
		}
		rest = (&Record{Exists: true, Service: former.Service, Scope: former.Scope, Tags: former.Tags[kept:]}).Append(rest)
	}
	return AppendCard(codec.AppendBytes(binary.AppendUvarint(dst, uint64(kept)+1), rest), id, encoded)
}

// DecodeUpdate reverses AppendUpdate. A malformed update has no card.
func DecodeUpdate(data []byte) Update {
	in := codec.NewReader(data)
	namespace, kept, former := uint32(in.Uvarint()), in.Uvarint(), in.Bytes()
	return Update{Namespace: namespace, Card: in.Rest(), Resent: kept == 0, kept: kept - 1, former: former}
}

// DecodeFormer sets former, as far as the update has it, given the card's own record.
func (u *Update) DecodeFormer(former, next *Record) error {
	if u.kept > uint64(len(next.Tags)) {
		return codec.ErrMalformed
	}
	err := former.Decode(u.former)
	former.Tags = slices.Insert(former.Tags, 0, next.Tags[:u.kept]...)
	return err
}
