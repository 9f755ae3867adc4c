package dictionary

import "sync/atomic"

// numberCache holds terms by number. Numbers are dense, so their low bits make a
// perfect hash until a cluster has more terms than the cache has places. Every
// item that is read takes a lookup for each tag, and this one writes no shared memory.
type numberCache [1 << 18]atomic.Pointer[Entry]

func (c *numberCache) place(number uint32) *atomic.Pointer[Entry] { return &c[number%uint32(len(c))] }

func (c *numberCache) get(number uint32) (*Entry, bool) {
	if entry := c.place(number).Load(); entry != nil && entry.Number == number {
		return entry, true
	}
	return nil, false
}
