package links

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	c := newCache(2 * (cachedLinkBytes + 1))
	for _, code := range []string{"a", "b", "a", "c"} {
		if link, _ := c.get(code); link == nil {
			c.add(code, &cachedLink{location: "x"})
		}
	}
	if got := fmt.Sprint(c.links.Keys()); got != "[a c]" {
		t.Errorf("the cache holds %s, want a and c", got)
	}
}

// Reads and news of deletions arrive late and in any order, and the news lists only the last two.
func TestCacheNeverConfirmsALinkWhoseDeletionItHasPassed(t *testing.T) {
	slot := slotOf("0")
	var codes []string
	for i := 0; len(codes) < 4; i++ {
		if code := fmt.Sprint(i); slotOf(code) == slot {
			codes = append(codes, code)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		c, anyCode := newCache(1<<20), rapid.SampledFrom(codes)
		var deleted []string
		heard := 0
		anyMoment := func() int { return rapid.IntRange(0, len(deleted)).Draw(t, "moment") }
		t.Repeat(map[string]func(*rapid.T){
			"delete": func(t *rapid.T) { deleted = append(deleted, anyCode.Draw(t, "code")) },
			"read":   func(t *rapid.T) { c.add(anyCode.Draw(t, "code"), &cachedLink{deletions: uint64(anyMoment())}) },
			"learn": func(*rapid.T) {
				at := anyMoment()
				heard = max(heard, at)
				c.learn(slot, &DeletionsRow{Count: uint64(at), Codes: deleted[max(0, at-2):at]})
			},
			"": func(t *rapid.T) {
				for i, code := range deleted[:heard] {
					if link, confirmed := c.get(code); confirmed && link.deletions <= uint64(i) {
						t.Fatalf("%s was read after %d deletions, and is confirmed though it was number %d", code, link.deletions, i+1)
					}
				}
			},
		})
	})
}
