package dictionary

import (
	"slices"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/codec"
	"github.com/tagshard/tagshard/internal/wire"
)

// Key names a term.
type Key struct {
	Namespace uint32
	Kind      wire.Term_Kind
	Text      string
}

// Term returns the key as a term that has no number yet.
func (k Key) Term() *wire.Term { return &wire.Term{Namespace: k.Namespace, Kind: k.Kind, Key: k.Text} }

func keyOf(term *wire.Term) Key { return Key{term.Namespace, term.Kind, term.Key} }

// Entry is a term that exists. It is shared, and never modified.
type Entry struct {
	// These repeat parts of the term, since most lookups need no more.
	Number uint32
	// Swept says that the term has no unswept numbers.
	Swept bool
	key   Key
	// Packed is the tag's id and name, as an api.Item has them.
	Packed string
	// text has room for those and the key of most tags, so that they come into the processor's cache with the rest.
	text [96]byte

	*wire.Term
	own wire.Term
}

func newEntry(term *wire.Term) *Entry {
	e := &Entry{Number: term.Number, Swept: len(term.Unswept) == 0, key: keyOf(term)}
	// A copy whose strings share one array is two objects for the garbage collector, where the term is six.
	encoded, _ := term.MarshalVT()
	_ = e.own.UnmarshalVTUnsafe(encoded) // generated code cannot fail on its own output
	e.Term = &e.own
	in := codec.NewReader(codec.AppendBytes(codec.AppendBytes(e.text[:0], term.Key), api.AppendTag(nil, term.Id, term.Name)))
	e.key.Text, e.Packed = in.String(), in.String()
	return e
}

// Ref returns a tag's id and name.
func (e *Entry) Ref() *api.TagRef { return &api.TagRef{Id: e.Id, Name: e.Name} }

// GetNumber returns the term's number, or zero for a nil Entry.
func (e *Entry) GetNumber() uint32 {
	if e == nil {
		return 0
	}
	return e.Number
}

// GetKey returns the term's key, or nothing for a nil Entry.
func (e *Entry) GetKey() string {
	if e == nil {
		return ""
	}
	return e.key.Text
}

func (e *Entry) standsFor(number uint32) bool {
	return e.Number == number || slices.Contains(e.Merged, number)
}

// synonym returns the entry's own copy of a key, which holds on to no request.
func (e *Entry) synonym(key string) string {
	keys := e.Keys()
	return keys[max(slices.Index(keys, key), 0)]
}
