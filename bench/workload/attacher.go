package workload

import (
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/tagshard/tagshard/internal/limits"
)

// maxAttachDraws bounds the search for a tagging that does not exist yet.
const maxAttachDraws = 1000

// ErrSaturated means that nearly every possible tagging exists.
var ErrSaturated = errors.New("the workload has no room for more taggings: use more items or a shorter run")

// Attacher draws attaches that each make a new tagging, so that the server can
// skip none of them. It is safe for concurrent use.
type Attacher struct {
	before *Oracle

	mu    sync.Mutex
	drawn []tagging // in order
	taken map[tagging]struct{}
	added []uint16 // by item
}

// NewAttacher returns an Attacher for a server in the state that before describes.
func NewAttacher(before *Oracle) *Attacher {
	return &Attacher{before: before, taken: map[tagging]struct{}{}, added: make([]uint16, before.itemTags.count())}
}

// Draw returns an Attach that it has not returned before.
func (a *Attacher) Draw(random *rand.Rand) (Operation, error) {
	for range maxAttachDraws {
		op := a.before.workload.Draw(Attach, random)
		if !a.before.itemTags.has(op.Item, op.Tags[0]) && a.take(tagging{op.Item, op.Tags[0]}) {
			return op, nil
		}
	}
	return Operation{}, ErrSaturated
}

func (a *Attacher) take(t tagging) bool {
	room := limits.TagsPerItem - len(a.before.itemTags.at(t.item))
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, taken := a.taken[t]; taken || int(a.added[t.item]) >= room {
		return false
	}
	a.taken[t] = struct{}{}
	a.added[t.item]++
	a.drawn = append(a.drawn, t)
	return true
}

// Sample returns up to n of the attaches drawn.
func (a *Attacher) Sample(n int) []Operation {
	a.mu.Lock()
	defer a.mu.Unlock()
	return sampleAttaches(n, len(a.drawn), func(i int) tagging { return a.drawn[i] })
}

// After returns the oracle for a server that has applied every attach drawn.
func (a *Attacher) After() *Oracle {
	a.mu.Lock()
	defer a.mu.Unlock()
	added := map[int32][]int32{}
	for _, t := range a.drawn {
		added[t.item] = append(added[t.item], t.tag)
	}
	before := &a.before.itemTags
	after := newLists(int(before.count()), len(before.values)+len(a.drawn))
	var tags []int32
	for item := range before.count() {
		tags = append(tags[:0], before.at(item)...)
		if a.added[item] > 0 {
			tags = append(tags, added[item]...)
		}
		after.appendSorted(tags)
	}
	return newOracle(a.before.workload, after)
}
