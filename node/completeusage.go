package node

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/node/complete"
)

const (
	// A request gives counts of staleCountAge a moment to catch up. Younger ones do so behind its back.
	staleCountAge, staleCountWait = 500 * time.Millisecond, 250 * time.Millisecond
	// countsTimeout leaves time for a group to read all its homes.
	countsTimeout = 20 * time.Second
	// termsPerLock keeps a long list of terms from holding up a short one.
	termsPerLock = 1024
)

// usage is a copy of the count of every home, which it passes on to the indexes of names.
type usage struct {
	read atomic.Pointer[countsRead]

	mu      sync.Mutex
	terms   []termUsage                // by number
	indexes map[uint32]*complete.Index // by namespace
	// Until a merge is swept, a tag's items are spread over several homes.
	unswept    map[uint32][]uint32
	mergedInto map[uint32]uint32
}

type termUsage struct {
	count     uint32
	namespace uint32 // set once the term is in an index
}

// countsRead says how far the counts have been read. It is never modified.
type countsRead struct {
	began  time.Time
	groups map[uint32]groupRead
}

type groupRead struct {
	slots  place.Set
	cursor *wire.DriftCursor
	index  uint64 // of the group's log
}

func (c *countsRead) covers(indexes map[uint32]uint64) bool {
	if c == nil {
		return false
	}
	for group, index := range indexes {
		if read, asked := c.groups[group]; asked && read.index < index {
			return false
		}
	}
	return true
}

// followCounts brings the counts up to a log index of each shard group. Unless
// it must await that, it settles for counts that are a little behind.
func (n *Node) followCounts(ctx context.Context, indexes map[uint32]uint64, await bool) error {
	const key = "counts"
	u := &n.completer.usage
	update := func() error { return n.readCounts(indexes) }
	done := func() bool { return u.read.Load().covers(indexes) }
	switch read := u.read.Load(); {
	case read.covers(indexes):
	case await || read == nil:
		return n.updateUntil(ctx, key, update, done)
	case time.Since(read.began) < staleCountAge:
		n.startUpdate(key, update)
	default:
		ctx, cancel := context.WithTimeout(ctx, staleCountWait)
		defer cancel()
		_ = n.updateUntil(ctx, key, update, done) // old counts only choose worse candidates
	}
	return nil
}

// readCounts asks each shard group what has moved since it was last asked.
func (n *Node) readCounts(indexes map[uint32]uint64) error {
	ctx, cancel := context.WithTimeout(n.life, countsTimeout)
	defer cancel()
	u := &n.completer.usage
	last, next := u.read.Load(), &countsRead{began: time.Now(), groups: map[uint32]groupRead{}}
	if last == nil {
		last = &countsRead{}
	}
	var mu sync.Mutex
	err := n.cluster.EverySlot(ctx, func(group uint32, slots []byte) error {
		before := last.groups[group]
		read := groupRead{slots: place.SetOf(slots), index: max(before.index, indexes[group])}
		counts := &wire.Complete_Counts{Slots: slots}
		if read.slots == before.slots {
			counts.Since = before.cursor
		}
		reply, err := n.cluster.Call(ctx, &wire.Request{
			Group: group, MinIndex: read.index,
			Op: &wire.Request_Complete{Complete: &wire.Complete{Read: &wire.Complete_Counts_{Counts: counts}}},
		})
		if err != nil {
			return err
		}
		u.store(read.slots, reply.Completions)
		read.cursor = reply.Completions.Cursor
		mu.Lock()
		defer mu.Unlock()
		next.groups[group] = read
		return nil
	})
	if err != nil {
		return wire.Refuse(wire.Refusal_UNAVAILABLE, "it cannot rank tags without %v", err)
	}
	u.read.Store(next)
	return nil
}

// store takes in a group's answer for some slots.
func (u *usage) store(slots place.Set, moved *wire.Completions) {
	if moved.Whole {
		u.zeroUnlisted(slots, moved.Terms)
	}
	u.each(moved.Terms, func(i int, term uint32) { u.setCount(term, moved.Counts[i]) })
}

func (u *usage) zeroUnlisted(slots place.Set, listed []uint32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	isListed := make([]bool, len(u.terms))
	for _, term := range listed {
		if int(term) < len(isListed) {
			isListed[term] = true
		}
	}
	for term, listed := range isListed {
		if !listed && slots.Has(place.Home(uint32(term))) {
			u.setCount(uint32(term), 0)
		}
	}
}

// rank gives tags that were just put in a namespace's index their counts, now and as they move.
func (u *usage) rank(namespace uint32, index *complete.Index, tags []uint32, unswept map[uint32][]uint32) {
	u.mu.Lock()
	if u.indexes == nil {
		u.indexes, u.unswept, u.mergedInto = map[uint32]*complete.Index{}, map[uint32][]uint32{}, map[uint32]uint32{}
	}
	u.indexes[namespace] = index
	for tag, merged := range unswept {
		u.unswept[tag] = merged
		for _, term := range merged {
			u.mergedInto[term] = tag
		}
	}
	u.mu.Unlock()
	u.each(tags, func(_ int, tag uint32) {
		u.of(tag).namespace = namespace
		u.publish(tag)
	})
}

func (u *usage) forget(namespace uint32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.indexes, namespace)
}

// each visits terms with the lock held, which the methods below need.
func (u *usage) each(terms []uint32, visit func(i int, term uint32)) {
	i := 0
	for chunk := range slices.Chunk(terms, termsPerLock) {
		u.mu.Lock()
		for _, term := range chunk {
			visit(i, term)
			i++
		}
		u.mu.Unlock()
	}
}

func (u *usage) of(term uint32) *termUsage {
	if missing := int(term) + 1 - len(u.terms); missing > 0 {
		u.terms = append(u.terms, make([]termUsage, missing)...)
	}
	return &u.terms[term]
}

func (u *usage) setCount(term, count uint32) {
	if u.of(term).count == count {
		return
	}
	u.of(term).count = count
	if tag, merged := u.mergedInto[term]; merged {
		term = tag
	}
	u.publish(term)
}

func (u *usage) publish(tag uint32) {
	index := u.indexes[u.of(tag).namespace]
	if index == nil {
		return
	}
	count := uint64(u.of(tag).count)
	for _, term := range u.unswept[tag] {
		count += uint64(u.of(term).count)
	}
	index.SetCount(tag, count)
}
