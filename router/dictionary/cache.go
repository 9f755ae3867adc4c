package dictionary

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/tagshard/tagshard/internal/wire"
)

const cacheBytes = 64 << 20

// cache holds terms by key and by number. Reading takes no lock.
type cache struct {
	byKey *otter.Cache[Key, *Entry]
	// byHash holds entries under their own keys. byKey, which takes twice the cache misses, holds synonyms and those whose place there was taken.
	byHash [1 << 19]atomic.Pointer[Entry]
	// Numbers are dense, so their low bits make a perfect hash until a cluster has more terms than
	// there are places. Every item read takes a lookup for each tag, and this one writes no shared memory.
	byNumber [1 << 18]atomic.Pointer[Entry]
	// namespace is the one found last. Most requests name the namespace that the one before did.
	namespace atomic.Pointer[Entry]
}

func newKeyCache() *otter.Cache[Key, *Entry] {
	return otter.Must(&otter.Options[Key, *Entry]{
		MaximumWeight: cacheBytes,
		Weigher:       func(_ Key, e *Entry) uint32 { return uint32(512 + e.SizeVT()) },
	})
}

func (c *cache) place(number uint32) *atomic.Pointer[Entry] {
	return &c.byNumber[number%uint32(len(c.byNumber))]
}

var hashSeed = maphash.MakeSeed()

func (c *cache) hashPlace(key Key) *atomic.Pointer[Entry] {
	return &c.byHash[(maphash.String(hashSeed, key.Text)+uint64(key.Namespace))%uint64(len(c.byHash))]
}

// guessKeyed gives each key the entry in its place, if that may be its own.
func (c *cache) guessKeyed(keys []Key, guesses []*Entry) {
	for i, key := range keys {
		guesses[i] = c.hashPlace(key).Load()
	}
	for i, guess := range guesses {
		if guess != nil && (len(guess.key.Text) != len(keys[i].Text) || guess.text[0] == 0) { // which brings both parts in
			guesses[i] = nil
		}
	}
}

func (c *cache) guessNumbered(numbers []uint32, guesses []*Entry) {
	for i, number := range numbers {
		guesses[i] = c.place(number).Load()
	}
	for i, guess := range guesses {
		if guess != nil && !guess.standsFor(numbers[i]) {
			guesses[i] = nil
		}
	}
}

func (c *cache) keyed(key Key, entry *Entry) (*Entry, bool) {
	if entry != nil && entry.key == key {
		return entry, true
	}
	return c.byKey.GetIfPresent(key)
}

// deleted returns the entry of a number that was given and names nothing, which is for good. Items hold it until they are swept.
func deleted(number uint32) *Entry { return &Entry{Number: number, Term: &wire.Term{}} }

// numbered takes a guess that is right or nil.
func (c *cache) numbered(_ uint32, entry *Entry) (*Entry, bool) {
	if entry != nil {
		if entry.Packed == "" {
			return nil, true
		}
		return entry, true
	}
	return nil, false
}

// remember caches an entry under its own names, and under those that it was asked for by.
func (c *cache) remember(entry *Entry, asked *wire.Term) {
	c.number(entry.Number, entry)
	if !c.hashPlace(entry.key).CompareAndSwap(nil, entry) {
		c.byKey.Set(entry.key, entry)
	}
	if asked.Number != 0 {
		c.number(asked.Number, entry)
	} else if asked.Key != entry.Key {
		c.byKey.Set(Key{entry.Namespace, entry.Kind, entry.synonym(asked.Key)}, entry)
	}
}

// number puts an entry, which may be nil, in a number's place. The one that was there leaves byHash too, so that
// byNumber bounds both. If it is another term's it goes to byKey, or two terms in use would drive each other out for ever.
func (c *cache) number(number uint32, entry *Entry) {
	if old := c.place(number).Swap(entry); old != nil && old != entry && c.hashPlace(old.key).CompareAndSwap(old, nil) {
		if entry != nil && entry.Number != old.Number {
			c.byKey.Set(old.key, old)
		}
	}
}

func (c *cache) forget(terms []*wire.Term) {
	for _, term := range terms {
		for _, key := range term.Keys() {
			c.byKey.Invalidate(Key{term.Namespace, term.Kind, key})
		}
		c.hashPlace(keyOf(term)).Store(nil)
		c.number(term.Number, nil)
		for _, number := range term.Merged {
			c.number(number, nil)
		}
	}
	c.namespace.Store(nil)
}

func (c *cache) forgetAll() {
	c.byKey.InvalidateAll()
	for i := range c.byNumber {
		c.byNumber[i].Store(nil)
	}
	for i := range c.byHash {
		c.byHash[i].Store(nil)
	}
	c.namespace.Store(nil)
}
