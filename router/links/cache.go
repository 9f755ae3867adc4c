package links

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tagshard/tagshard/internal/place"
)

// cachedLinkBytes is the memory that the cache spends on a link, apart from its URL.
const cachedLinkBytes = 200

type cachedLink struct {
	location        string
	expiresAtUnixMs int64
	// deletions is how many its slot had seen when it was read.
	deletions uint64
	// allowedByList is the last version of the blocklist that let it pass.
	allowedByList atomic.Uint64
}

// cache holds the links that were followed most recently. They do not age: one stays until
// its slot reports it deleted. A time to live would instead cost a read a second for every link.
type cache struct {
	mu              sync.Mutex
	links           *simplelru.LRU[string, *cachedLink]
	bytes, maxBytes int
	slots           [place.Slots]cachedSlot
}

type cachedSlot struct {
	links int
	// deletions is how many of the slot's the cache has acted on.
	deletions uint64
	// A link that was read before missedUpTo deletions may be among some that the cache never heard of.
	missedUpTo uint64
}

func newCache(maxBytes int) *cache {
	c := &cache{maxBytes: maxBytes}
	c.links, _ = simplelru.NewLRU(math.MaxInt, func(code string, link *cachedLink) { c.count(code, link, -1) }) // fails only for a size below 1
	return c
}

func (c *cache) count(code string, link *cachedLink, sign int) {
	c.bytes += sign * (cachedLinkBytes + len(link.location))
	c.slots[slotOf(code)].links += sign
}

// get returns a link or nil, and whether no deletion of it can have been missed.
func (c *cache) get(code string) (link *cachedLink, confirmed bool) {
	slot := slotOf(code)
	c.mu.Lock()
	defer c.mu.Unlock()
	link, cached := c.links.Get(code)
	return link, cached && link.deletions >= c.slots[slot].missedUpTo
}

// add keeps a link, unless a deletion overtook the read that found it.
func (c *cache) add(code string, link *cachedLink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if link.deletions < c.slots[slotOf(code)].deletions {
		return
	}
	c.links.Remove(code)
	c.links.Add(code, link)
	for c.count(code, link, +1); c.bytes > c.maxBytes; {
		c.links.RemoveOldest()
	}
}

func (c *cache) remove(code string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.links.Remove(code)
}

func (c *cache) slotsInUse() (slots place.Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for slot := range c.slots {
		if c.slots[slot].links > 0 {
			slots.Add(place.Slot(slot))
		}
	}
	return slots
}

func (c *cache) isBehind(slot place.Slot, deletions uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slots[slot].deletions < deletions
}

// learn drops the links that were deleted after they were read.
func (c *cache) learn(slot place.Slot, deletions *DeletionsRow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, unlisted := &c.slots[slot], deletions.Count-uint64(len(deletions.Codes))
	if known.deletions < unlisted {
		known.missedUpTo = unlisted
	}
	known.deletions = max(known.deletions, deletions.Count)
	for i, code := range deletions.Codes {
		if link, cached := c.links.Peek(code); cached && link.deletions <= unlisted+uint64(i) {
			c.links.Remove(code)
		}
	}
}
