// Package record is the stored form of an item. The item's row holds a record;
// its card, the copy kept in its stripe, is its id followed by the same record.
//
// Encoded bytes are never modified, so decoded strings alias them.
package record

import (
	"encoding/binary"

	"github.com/tagshard/tagshard/internal/codec"
)

// Record is an item at one version. The zero Record is an id never written.
type Record struct {
	Ordinal       uint32 // from 1
	Version       uint64
	Exists        bool // false once deleted
	SourceVersion uint64
	Service       uint32 // a term, or zero
	Scope         uint32 // a term, or zero
	Snippet       string
	Tags          []Tagging // in the order attached
}

// Tagging is one tag on an item.
type Tagging struct {
	Term uint32
	Stamp
}

// Stamp says who attached a tag and when. Either may be zero, for unknown.
type Stamp struct {
	User     string
	AtUnixMs int64
}

// Append appends the encoded record to dst. The tags come last, so that a search
// can cut them off, and a stamp equal to the one before costs one bit.
func (r *Record) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(r.Ordinal))
	dst = binary.AppendUvarint(dst, withFlag(r.Version, r.Exists))
	dst = binary.AppendUvarint(dst, r.SourceVersion)
	dst = binary.AppendUvarint(dst, uint64(r.Service))
	dst = binary.AppendUvarint(dst, uint64(r.Scope))
	dst = codec.AppendBytes(dst, r.Snippet)
	var previous Stamp
	for _, tag := range r.Tags {
		dst = binary.AppendUvarint(dst, withFlag(uint64(tag.Term), tag.Stamp != previous))
		if tag.Stamp != previous {
			dst = binary.AppendVarint(dst, tag.AtUnixMs)
			dst = codec.AppendBytes(dst, tag.User)
			previous = tag.Stamp
		}
	}
	return dst
}

// Decode sets r from data, reusing r.Tags. Empty data is the zero Record.
func (r *Record) Decode(data []byte) error {
	*r = Record{Tags: r.Tags[:0]}
	if len(data) == 0 {
		return nil
	}
	in := codec.NewReader(data)
	r.readHead(&in)
	var stamp Stamp
	for in.More() {
		term, stamped := splitFlag(in.Uvarint())
		if stamped {
			stamp = Stamp{AtUnixMs: in.Varint(), User: in.String()}
		}
		r.Tags = append(r.Tags, Tagging{Term: uint32(term), Stamp: stamp})
	}
	return in.Err()
}

func (r *Record) readHead(in *codec.Reader) {
	r.Ordinal = uint32(in.Uvarint())
	r.Version, r.Exists = splitFlag(in.Uvarint())
	r.SourceVersion = in.Uvarint()
	r.Service = uint32(in.Uvarint())
	r.Scope = uint32(in.Uvarint())
	r.Snippet = in.String()
}

// AppendTerms appends every term under which the index lists the item.
func (r *Record) AppendTerms(terms []uint32, namespace uint32) []uint32 {
	if !r.Exists {
		return terms
	}
	terms = r.appendLabels(terms, namespace, len(r.Tags) > 0)
	for _, tag := range r.Tags {
		terms = append(terms, tag.Term)
	}
	return terms
}

// appendLabels appends the terms that are not tags.
func (r *Record) appendLabels(terms []uint32, namespace uint32, tagged bool) []uint32 {
	terms = append(terms, AllTerm(namespace))
	if !tagged {
		terms = append(terms, UntaggedTerm(namespace))
	}
	for _, label := range [...]uint32{r.Service, r.Scope} {
		if label != 0 {
			terms = append(terms, label)
		}
	}
	return terms
}

// NamespaceTerms is how many consecutive term numbers a namespace takes, starting with its id.
const NamespaceTerms = 2

// AllTerm returns the term that every item of a namespace has.
func AllTerm(namespace uint32) uint32 { return namespace }

// UntaggedTerm returns the term of a namespace's items that have no tag.
func UntaggedTerm(namespace uint32) uint32 { return namespace + 1 }

func withFlag(n uint64, flag bool) uint64 {
	if flag {
		return n<<1 | 1
	}
	return n << 1
}

func splitFlag(n uint64) (uint64, bool) { return n >> 1, n&1 == 1 }
