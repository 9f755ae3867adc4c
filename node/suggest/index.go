// Package suggest is the model behind tag suggestions. A Query holds what is known of an
// item, the Index of a stripe answers it with counts, and the Query ranks tags by
// the answers of all the stripes asked.
//
// An index's answers depend only on the cards that it last saw, never on their history, so
// replicas agree. An item outside a request's scopes has no effect on the answer.
// Nothing here uses the network, a clock or randomness.
package suggest

import (
	"slices"
	"weak"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/stripe"
)

// An index learns from this much of each item, which bounds its size.
const (
	itemWords = 48
	itemTags  = 32
)

// What an index spends on each of its parts.
const (
	indexBytes   = 1024
	itemBytes    = 72
	clueBytes    = 56
	postingBytes = 12
	taggingBytes = 8
)

// Index lists the tagged items of one stripe by their words, tags and users.
// The zero Index is empty. Only Update changes it.
type Index struct {
	// pages are weak so that the index keeps no card in memory.
	pages     []weak.Pointer[byte]
	pageCards int
	items     []item              // by position in the stripe
	postings  map[uint32][]uint32 // ascending positions, by the hash of a clue
	all       census
	listBytes int
	occupied  bool
}

// item is what an index keeps of a card. One that has no tags teaches nothing, and is left empty.
type item struct {
	digest       uint64
	scope, words uint32
	clues        []uint32 // sorted
	taggings     []tagging
}

type tagging struct{ tag, user uint32 }

// census counts tagged items, and their words.
type census struct{ items, words int }

func (c *census) add(it *item, sign int) {
	if len(it.taggings) > 0 {
		c.items += sign
		c.words += sign * int(it.words)
	}
}

// Bytes estimates the memory that the index takes.
func (x *Index) Bytes() int {
	return indexBytes + cap(x.items)*itemBytes + len(x.postings)*clueBytes + x.listBytes
}

// Update makes the index that of a stripe's pages. It reads only those that have changed.
func (x *Index) Update(pages []stripe.Page) {
	if x.postings == nil {
		x.postings = map[uint32][]uint32{}
	}
	x.pages, x.occupied = extend(x.pages, len(pages)), len(pages) > 0
	var reader cardReader
	for i, known := range x.pages {
		var page stripe.Page
		if i < len(pages) {
			page = pages[i]
		}
		// A page that has been collected reads as nil too, so nil proves nothing.
		if page.Identity() != nil && known.Value() == page.Identity() {
			continue
		}
		x.pages[i] = weak.Make(page.Identity())
		cards := page.Cards()
		x.pageCards = max(x.pageCards, len(cards))
		x.items = extend(x.items, len(x.pages)*x.pageCards)
		for j, card := range extend(cards, x.pageCards) {
			position := i*x.pageCards + j
			if digest := xxhash.Sum64(card); digest != x.items[position].digest {
				x.replace(uint32(position), reader.read(card, digest))
			}
		}
	}
}

func extend[T any](list []T, length int) []T {
	return append(list, make([]T, max(length-len(list), 0))...)
}

func (x *Index) replace(position uint32, next item) {
	old := &x.items[position]
	for _, clue := range old.clues {
		if !contains(next.clues, clue) {
			x.unpost(clue, position)
		}
	}
	for _, clue := range next.clues {
		if !contains(old.clues, clue) {
			x.post(clue, position)
		}
	}
	x.all.add(old, -1)
	x.all.add(&next, 1)
	x.listBytes += (len(next.clues)-len(old.clues))*postingBytes + (len(next.taggings)-len(old.taggings))*taggingBytes
	*old = next
}

func (x *Index) post(clue, position uint32) {
	list := x.postings[clue]
	at := len(list)
	if at > 0 && list[at-1] > position {
		at, _ = slices.BinarySearch(list, position)
	}
	x.postings[clue] = slices.Insert(list, at, position)
}

func (x *Index) unpost(clue, position uint32) {
	list := x.postings[clue]
	if len(list) == 1 {
		delete(x.postings, clue)
		return
	}
	at, _ := slices.BinarySearch(list, position)
	if list = slices.Delete(list, at, at+1); len(list) < cap(list)/4 {
		list = slices.Clone(list)
	}
	x.postings[clue] = list
}

func contains(sorted []uint32, value uint32) bool {
	_, found := slices.BinarySearch(sorted, value)
	return found
}

// cardReader turns cards into items, and reuses its buffers.
type cardReader struct {
	card   record.Card
	tokens []token
	clues  []uint32
}

func (r *cardReader) read(card []byte, digest uint64) item {
	if r.card.Decode(card) != nil || !r.card.Exists || len(r.card.Tags) == 0 {
		return item{digest: digest}
	}
	r.tokens = appendTokens(r.tokens[:0], r.card.Snippet, itemWords)
	r.clues = appendWords(r.clues[:0], r.tokens)
	newest := r.card.Tags[max(len(r.card.Tags)-itemTags, 0):]
	it := item{digest: digest, scope: r.card.Scope, words: uint32(len(r.clues)), taggings: make([]tagging, len(newest))}
	for i, t := range newest {
		it.taggings[i].tag, r.clues = t.Term, append(r.clues, hashTag(t.Term))
		if t.User != "" {
			it.taggings[i].user = hash(wire.Suggest_Clue_USER, t.User)
			r.clues = append(r.clues, it.taggings[i].user)
		}
	}
	slices.Sort(r.clues)
	it.clues = slices.Clone(slices.Compact(r.clues))
	return it
}
