package complete

import (
	"bytes"
	"cmp"
	"slices"
)

// terminator ends each name in a segment's text. No name holds it, and it sorts first.
const terminator = 0

// A key's weight is its tag's count above unused.
const (
	removed uint32 = iota
	unused
)

// segment is a sorted array of keys: the names of some tags, from each word on.
// Only its weights ever change.
type segment struct {
	text   []byte
	tags   []storedTag // by number
	keys   []key       // by text, then number
	places []uint32    // the positions in keys of each tag's keys
	peaks  peaks       // over keys
	live   int         // tags that are not removed
}

type storedTag struct {
	number               uint32
	textStart, textEnd   uint32
	placeStart, placeEnd uint32
}

type key struct {
	offset uint32 // in text
	number uint32
}

// Batch gathers tags for Index.Put. Its zero value is empty.
type Batch struct {
	text []byte
	tags []storedTag
}

// Add adds a tag that is not yet in the batch, with its normalized name and synonyms.
func (b *Batch) Add(number uint32, name string, synonyms ...string) {
	start := len(b.text)
	b.text = append(append(b.text, unaccented(name)...), terminator)
	for _, synonym := range synonyms {
		b.text = append(append(b.text, unaccented(synonym)...), terminator)
	}
	b.endTag(number, start)
}

func (b *Batch) endTag(number uint32, start int) {
	b.tags = append(b.tags, storedTag{number: number, textStart: uint32(start), textEnd: uint32(len(b.text))})
}

// sort makes a segment in which every tag is unused.
func (b *Batch) sort() *segment {
	s := &segment{text: slices.Clone(b.text), tags: slices.Clone(b.tags), live: len(b.tags)}
	slices.SortFunc(s.tags, func(a, b storedTag) int { return cmp.Compare(a.number, b.number) })

	// With its first bytes at hand, a key is rarely looked up in the text.
	type sortable struct {
		head        uint64
		offset, tag uint32
	}
	sorted := make([]sortable, 0, 2*len(s.tags))
	for i := range s.tags {
		tag := &s.tags[i]
		tag.placeStart, tag.placeEnd = uint32(len(sorted)), uint32(len(sorted))
		for start := range wordStarts(s.text[tag.textStart:tag.textEnd]) {
			offset := tag.textStart + uint32(start)
			sorted = append(sorted, sortable{head(s.textAt(offset)), offset, uint32(i)})
		}
	}
	slices.SortFunc(sorted, func(a, b sortable) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return cmp.Or(bytes.Compare(s.textAt(a.offset), s.textAt(b.offset)), cmp.Compare(a.tag, b.tag))
	})

	s.keys, s.places = make([]key, len(sorted)), make([]uint32, len(sorted))
	for at, k := range sorted {
		tag := &s.tags[k.tag]
		s.keys[at], s.places[tag.placeEnd] = key{k.offset, tag.number}, uint32(at)
		tag.placeEnd++
	}
	s.peaks = newPeaks(slices.Repeat([]uint32{unused}, len(sorted)))
	return s
}

// head returns a number that sorts as the first eight bytes of text do.
func head(text []byte) (packed uint64) {
	for i, c := range text[:min(len(text), 8)] {
		packed |= uint64(c) << (56 - 8*i)
	}
	return packed
}

func (s *segment) textAt(offset uint32) []byte {
	text := s.text[offset:]
	return text[:bytes.IndexByte(text, terminator)]
}

// find returns the tag with a number, or nil if it is absent or removed.
func (s *segment) find(number uint32) *storedTag {
	i, found := slices.BinarySearchFunc(s.tags, number, func(tag storedTag, number uint32) int { return cmp.Compare(tag.number, number) })
	if !found || s.weight(&s.tags[i]) == removed {
		return nil
	}
	return &s.tags[i]
}

func (s *segment) placesOf(tag *storedTag) []uint32 { return s.places[tag.placeStart:tag.placeEnd] }

func (s *segment) weight(tag *storedTag) uint32 { return s.peaks.weight(int(s.places[tag.placeStart])) }

// weigh changes the weight of a tag that is not removed.
func (s *segment) weigh(tag *storedTag, weight uint32) {
	for _, at := range s.placesOf(tag) {
		s.peaks.set(int(at), weight)
	}
	if weight == removed {
		s.live--
	}
}
