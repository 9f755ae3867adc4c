// Package dictionary is a router's cache of the catalog's terms. A term never
// changes, so a hit is always right. A miss is never cached: it asks the catalog's
// leader, behind a barrier, so a term is found everywhere once it is created.
package dictionary

import (
	"context"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	cacheBytes = 64 << 20
	// termsPerRequest keeps a message, and a catalog log entry, small.
	termsPerRequest = 4096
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
	// Number and Ref repeat parts of the term, since most lookups need no more.
	Number uint32
	Ref    api.TagRef
	*wire.Term
}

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
	return e.Key
}

// Dictionary finds and creates terms. It is safe for concurrent use.
type Dictionary struct {
	cluster  *cluster.Cluster
	byKey    *otter.Cache[Key, *Entry]
	byNumber numberCache
	// last is what FindOne found last. Most requests name the namespace that the one before did.
	last atomic.Pointer[Entry]
}

// New returns a dictionary with nothing cached.
func New(c *cluster.Cluster) *Dictionary {
	return &Dictionary{cluster: c, byKey: otter.Must(&otter.Options[Key, *Entry]{
		MaximumWeight: cacheBytes,
		Weigher:       func(_ Key, e *Entry) uint32 { return uint32(256 + e.SizeVT()) },
	})}
}

// Find returns the term of each key, or nil where there is none.
func (d *Dictionary) Find(ctx context.Context, keys []Key) ([]*Entry, error) {
	return find(ctx, d, d.byKey.GetIfPresent, keys, Key.Term)
}

// FindOne is Find for one key.
func (d *Dictionary) FindOne(ctx context.Context, key Key) (*Entry, error) {
	if last := d.last.Load(); last != nil && keyOf(last.Term) == key {
		return last, nil
	}
	found, err := d.Find(ctx, []Key{key})
	if err != nil {
		return nil, err
	}
	d.last.Store(found[0])
	return found[0], nil
}

// Numbered returns the term of each number, or nil where there is none.
func (d *Dictionary) Numbered(ctx context.Context, numbers []uint32) ([]*Entry, error) {
	return find(ctx, d, d.byNumber.get, numbers, func(number uint32) *wire.Term { return &wire.Term{Number: number} })
}

func find[K comparable](ctx context.Context, d *Dictionary, cached func(K) (*Entry, bool), keys []K, wanted func(K) *wire.Term) ([]*Entry, error) {
	entries := make([]*Entry, len(keys))
	var none K
	var missing []*wire.Term
	var missingAt map[K]int
	for i, key := range keys {
		if key == none {
			continue
		}
		if entries[i], _ = cached(key); entries[i] != nil {
			continue
		}
		if missingAt == nil {
			missingAt = map[K]int{}
		}
		if _, asked := missingAt[key]; !asked {
			missingAt[key], missing = len(missing), append(missing, wanted(key))
		}
	}
	if len(missing) == 0 {
		return entries, nil
	}
	found, err := d.ask(ctx, missing, func(terms []*wire.Term) *wire.Request {
		return &wire.Request{Group: place.Catalog, Op: &wire.Request_FindTerms{FindTerms: &wire.FindTerms{Terms: terms}}}
	})
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		if at, asked := missingAt[key]; asked {
			entries[i] = found[at]
		}
	}
	return entries, nil
}

// Create returns the given terms as the catalog has them, after it has stored those that are new.
func (d *Dictionary) Create(ctx context.Context, terms []*wire.Term) ([]*Entry, error) {
	return d.ask(ctx, terms, func(terms []*wire.Term) *wire.Request {
		return wire.Propose(place.Catalog, &wire.Command_CreateTerms{CreateTerms: &wire.CreateTerms{Terms: terms}})
	})
}

// ListTags returns tags in the order of their keys.
func (d *Dictionary) ListTags(ctx context.Context, list *wire.ListTags) ([]*wire.Term, error) {
	reply, err := d.cluster.Call(ctx, &wire.Request{Group: place.Catalog, Op: &wire.Request_ListTags{ListTags: list}})
	return reply.GetTerms(), err
}

func (d *Dictionary) ask(ctx context.Context, terms []*wire.Term, request func([]*wire.Term) *wire.Request) ([]*Entry, error) {
	entries := make([]*Entry, 0, len(terms))
	for len(entries) < len(terms) {
		rest := terms[len(entries):]
		reply, err := d.cluster.Call(ctx, request(rest[:min(len(rest), termsPerRequest)]))
		if err != nil {
			return nil, err
		}
		for _, term := range reply.Terms {
			entries = append(entries, d.remember(term))
		}
	}
	return entries, nil
}

func (d *Dictionary) remember(term *wire.Term) *Entry {
	if term.Number == 0 {
		return nil
	}
	text := term.Id + term.Name // one allocation, so that one cache miss fetches both
	entry := &Entry{Number: term.Number, Ref: api.TagRef{Id: text[:len(term.Id)], Name: text[len(term.Id):]}, Term: term}
	d.byKey.Set(keyOf(term), entry)
	d.byNumber.place(term.Number).Store(entry)
	return entry
}
