package complete

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
)

// typoChars is the shortest query that may hold a typo. One edit would let a shorter one match almost anything.
const typoChars = 4

// Query says what to find.
type Query struct {
	// Text is normalized as names are.
	Text string
	// Limit bounds the tags returned.
	Limit int
	// Enough is how many true matches make it needless to look for a typo.
	Enough int
}

// Matches lists tags by number, each once.
type Matches struct {
	// Prefixed have a name, a synonym or a word of either that starts with the text.
	Prefixed []uint32
	// Mistyped would, with one character of the text inserted, deleted, replaced or swapped with the next.
	Mistyped []uint32
}

// Search returns the most used matches. Ties are in the order of the text that matched.
func (x *Index) Search(query Query) Matches {
	seen := map[uint32]bool{}
	return x.match(query, func(spans []span, limit int) (numbers []uint32) {
		queue := make(ranking, 0, len(spans)+limit)
		for _, s := range spans {
			queue.offer(s)
		}
		for len(queue) > 0 && len(numbers) < limit {
			top := heap.Pop(&queue).(ranked)
			if number := top.keys[top.at].number; !seen[number] {
				numbers, seen[number] = append(numbers, number), true
			}
			before, after := top.span, top.span
			before.end, after.start = top.at, top.at+1
			queue.offer(before)
			queue.offer(after)
		}
		return numbers
	})
}

// SearchAmong returns the first of some tags that match, in the order given.
func (x *Index) SearchAmong(query Query, among []uint32) Matches {
	seen := map[uint32]bool{}
	return x.match(query, func(spans []span, limit int) (numbers []uint32) {
		matching := map[*segment]*roaring.Bitmap{}
		for _, s := range spans {
			if matching[s.segment] == nil {
				matching[s.segment] = roaring.New()
			}
			matching[s.segment].AddRange(uint64(s.start), uint64(s.end))
		}
		for _, number := range among {
			if len(numbers) == limit || len(spans) == 0 {
				break
			}
			s, tag := find(x.segments, number)
			if places := matching[s]; places != nil && !seen[number] && slices.ContainsFunc(s.placesOf(tag), places.Contains) {
				numbers, seen[number] = append(numbers, number), true
			}
		}
		return numbers
	})
}

// match lets pick choose from the keys of each class in turn.
func (x *Index) match(query Query, pick func(spans []span, limit int) []uint32) (found Matches) {
	text := unaccented(query.Text)
	if strings.ContainsRune(text, terminator) {
		return found
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	spans := func(appendMatches func(span, []span, string) []span) (spans []span) {
		for _, s := range x.segments {
			spans = appendMatches(s.all(), spans, text)
		}
		return spans
	}
	found.Prefixed = pick(spans(span.appendPrefixed), query.Limit)
	chars := min(utf8.RuneCountInString(query.Text), utf8.RuneCountInString(text))
	if chars >= typoChars && len(found.Prefixed) < min(query.Enough, query.Limit) {
		found.Mistyped = pick(spans(span.appendMistyped), query.Limit-len(found.Prefixed))
	}
	return found
}

// ranked is a span and its heaviest key.
type ranked struct {
	span
	at     int
	weight uint32
}

// ranking is a heap of spans, with the heaviest on top.
type ranking []ranked

func (r *ranking) offer(s span) {
	if s.empty() {
		return
	}
	if at := s.peaks.heaviest(s.start, s.end); s.peaks.weight(at) != removed {
		heap.Push(r, ranked{s, at, s.peaks.weight(at)})
	}
}

func (r *ranking) Less(i, j int) bool {
	a, b := &(*r)[i], &(*r)[j]
	if a.weight != b.weight {
		return a.weight > b.weight
	}
	if a.segment == b.segment {
		return a.at < b.at
	}
	first, second := a.keys[a.at], b.keys[b.at]
	return cmp.Or(bytes.Compare(a.textAt(first.offset), b.textAt(second.offset)), cmp.Compare(first.number, second.number)) < 0
}

func (r *ranking) Len() int      { return len(*r) }
func (r *ranking) Swap(i, j int) { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *ranking) Push(item any) { *r = append(*r, item.(ranked)) }

func (r *ranking) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
