// Package complete finds a namespace's most used tags by the start of a name or
// of a word in it, whatever the accents, and in spite of one typo.
//
// An Index is a few sorted segments of flat arrays, so a million tags give the
// garbage collector nothing to trace. A prefix is a range of each segment, and
// the heaviest key of a range is found without visiting the others: a search costs
// by what it returns, not by what matches. A tag is live in at most one segment.
package complete

import (
	"math"
	"slices"
	"sync"
)

// Index is safe for concurrent use. Its zero value is empty.
type Index struct {
	mu       sync.RWMutex
	segments []*segment // oldest first

	compacting sync.Mutex
}

// Len returns the number of tags.
func (x *Index) Len() (tags int) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, s := range x.segments {
		tags += s.live
	}
	return tags
}

// Put removes some tags and adds those of a batch, as unused, in one step. A tag
// that is present is replaced. Each call adds a segment, for Compact to merge.
func (x *Index) Put(batch *Batch, remove ...uint32) {
	added := batch.sort()
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, number := range remove {
		x.weigh(number, removed)
	}
	for _, tag := range added.tags {
		x.weigh(tag.number, removed)
	}
	if added.live > 0 {
		x.segments = append(x.segments, added)
	}
}

// SetCount says how much a tag is used, if it is present.
func (x *Index) SetCount(number uint32, count uint64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.weigh(number, uint32(min(count+uint64(unused), math.MaxUint32)))
}

func (x *Index) weigh(number, weight uint32) {
	if s, tag := find(x.segments, number); tag != nil {
		s.weigh(tag, weight)
	}
}

func find(segments []*segment, number uint32) (*segment, *storedTag) {
	for _, s := range segments {
		if tag := s.find(number); tag != nil {
			return s, tag
		}
	}
	return nil, nil
}

// Compact merges segments until each is several times the size of the next, and
// mostly live. The index stays in use while it sorts. If another call is at work,
// it does nothing.
func (x *Index) Compact() {
	if !x.compacting.TryLock() {
		return
	}
	defer x.compacting.Unlock()
	for {
		first, sources, batch := x.planMerge()
		if len(sources) == 0 {
			return
		}
		x.install(first, sources, batch.sort())
	}
}

// growth is how many times larger than all the newer ones a segment must be, to be left alone.
const growth = 4

// planMerge returns the newest segments that are due, from first on, and their live tags.
func (x *Index) planMerge() (first int, sources []*segment, batch *Batch) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	first, newer := len(x.segments), 0
	for i, s := range slices.Backward(x.segments) {
		if s.live < growth*newer || 2*s.live < len(s.tags) {
			first = i
		}
		newer += s.live
	}
	sources, batch = slices.Clone(x.segments[first:]), &Batch{}
	for _, s := range sources {
		for _, tag := range s.tags {
			if start := len(batch.text); s.weight(&tag) != removed {
				batch.text = append(batch.text, s.text[tag.textStart:tag.textEnd]...)
				batch.endTag(tag.number, start)
			}
		}
	}
	return first, sources, batch
}

// install replaces sources with merged, at the weights that they have by now.
func (x *Index) install(first int, sources []*segment, merged *segment) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range merged.tags {
		weight := removed
		if s, tag := find(sources, merged.tags[i].number); tag != nil {
			weight = s.weight(tag)
		}
		merged.weigh(&merged.tags[i], weight)
	}
	x.segments = slices.Replace(x.segments, first, first+len(sources), merged)
	x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool { return s.live == 0 })
}
