package stripe

import (
	"slices"
	"sync"

	"github.com/tagshard/tagshard/internal/record"
	"github.com/tagshard/tagshard/internal/tally"
	"github.com/tagshard/tagshard/internal/wire"
)

// maxTotals is how many windows a namespace keeps counted: one for each period, and
// some to spare for routers that disagree on whether a window has moved on.
const maxTotals = 8

// totals holds the counts over all of a namespace's items that were asked for lately.
// Each write updates them, so that asking again scans nothing. They are never stored.
type totals struct {
	// mu is held by a reader from start to end, and taken before the group's lock. A reader
	// changes the rest only with both; a writer, which excludes readers, needs no more.
	mu     sync.Mutex
	recent []*total // the last asked for first
}

// total is the taggings of some stripes in one window.
type total struct {
	window  *wire.Tally_Window
	stripes []uint32 // in ascending order
	counts  tally.Counts
}

// ReadTotals calls read with the counts of a tally that is narrowed by its window alone.
// It takes the lock by calling locked: once for each stripe that it must count, and
// with no stripe for its other steps.
func (s *Stripes) ReadTotals(request *wire.Tally, locked func(step func(), stripes ...uint32) error, read func(*tally.Counts)) error {
	// If the cache drops these meanwhile they miss later writes, which this request need not show.
	var all *totals
	if err := locked(func() { all = s.totals.Get(request.Namespace, func() (*totals, int) { return &totals{}, 0 }) }); err != nil {
		return err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	var t *total
	if err := locked(func() { t = all.find(request) }); err != nil {
		return err
	}
	counter := s.NewCounter(request, &t.counts)
	for _, stripe := range request.Stripes[len(t.stripes):] {
		err := locked(func() {
			counter.Add(stripe)
			t.stripes = append(t.stripes, stripe)
			s.totals.Resize(request.Namespace, all.bytes())
		}, stripe)
		if err != nil {
			return err
		}
	}
	return locked(func() { read(&t.counts) }, request.Stripes...)
}

// find returns a total that has the request's window and the first of its stripes, or a new one.
func (all *totals) find(request *wire.Tally) *total {
	found := &total{window: request.Window}
	i := slices.IndexFunc(all.recent, func(t *total) bool {
		return t.window.GetStart() == request.Window.GetStart() && t.window.GetEnd() == request.Window.GetEnd()
	})
	if i >= 0 {
		if t := all.recent[i]; slices.Equal(t.stripes, request.Stripes[:min(len(t.stripes), len(request.Stripes))]) {
			found = t
		}
		all.recent = slices.Delete(all.recent, i, i+1)
	}
	all.recent = slices.Insert(all.recent[:min(len(all.recent), maxTotals-1)], 0, found)
	return found
}

// replace follows a change to the taggings of an item in a stripe.
func (all *totals) replace(stripe uint32, before, after []record.Tagging) {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for _, t := range all.recent {
		if _, counted := slices.BinarySearch(t.stripes, stripe); counted {
			t.add(before, -1)
			t.add(after, 1)
		}
	}
}

func (t *total) add(taggings []record.Tagging, delta int) {
	for _, tagging := range taggings {
		if within(t.window, secondOf(tagging)) {
			t.counts.Add(tagging.Term, delta)
		}
	}
}

func (all *totals) bytes() (size int) {
	for _, t := range all.recent {
		size += 200 + 4*cap(t.stripes) + t.counts.Bytes()
	}
	return size
}
