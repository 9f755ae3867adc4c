package complete

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"
)

type naiveTag struct {
	names []string
	count uint64
}

// suffixes returns a tag's names from each word on.
func (tag naiveTag) suffixes() (found [][]rune) {
	isWord := func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.M) }
	for _, name := range tag.names {
		runes := []rune(unaccented(name))
		for i, r := range runes {
			if i == 0 || isWord(r) && !isWord(runes[i-1]) {
				found = append(found, runes[i:])
			}
		}
	}
	return found
}

// startsWithin reports whether text starts with query, after at most so many edits.
func startsWithin(text, query []rune, edits int) bool {
	switch {
	case edits < 0 || len(text) == 0:
		return len(query) <= edits
	case len(query) == 0:
		return true
	case text[0] == query[0]:
		return startsWithin(text[1:], query[1:], edits)
	}
	swapped := len(text) > 1 && len(query) > 1 && text[0] == query[1] && text[1] == query[0]
	return swapped && startsWithin(text[2:], query[2:], edits-1) || startsWithin(text[1:], query[1:], edits-1) ||
		startsWithin(text[1:], query, edits-1) || startsWithin(text, query[1:], edits-1)
}

// naiveMatches returns every match, in order.
func naiveMatches(tags map[uint32]naiveTag, query string) (all Matches) {
	matched := map[uint32]string{}
	class := func(edits int) (numbers []uint32) {
		for number, tag := range tags {
			var texts []string
			for _, suffix := range tag.suffixes() {
				if startsWithin(suffix, []rune(unaccented(query)), edits) {
					texts = append(texts, string(suffix))
				}
			}
			if _, earlier := matched[number]; len(texts) > 0 && !earlier {
				numbers, matched[number] = append(numbers, number), slices.Min(texts)
			}
		}
		slices.SortFunc(numbers, func(a, b uint32) int {
			return cmp.Or(cmp.Compare(tags[b].count, tags[a].count), cmp.Compare(matched[a], matched[b]), cmp.Compare(a, b))
		})
		return numbers
	}
	if all.Prefixed = class(0); len([]rune(query)) >= typoChars {
		all.Mistyped = class(1)
	}
	return all
}

func (m Matches) equals(all Matches, limit int) bool {
	prefixed := all.Prefixed[:min(limit, len(all.Prefixed))]
	return slices.Equal(m.Prefixed, prefixed) && slices.Equal(m.Mistyped, all.Mistyped[:min(limit-len(prefixed), len(all.Mistyped))])
}

func TestIndexAgreesWithANaiveMatcher(t *testing.T) {
	alphabet := []rune("aaabbeéø -яй日本한कि🙂")
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func(least, most int) string {
			runes := make([]rune, least+random.IntN(most-least+1))
			for i := range runes {
				runes[i] = alphabet[random.IntN(min(len(alphabet), 5+2*int(seed)))]
			}
			return string(runes)
		}
		index, tags := &Index{}, map[uint32]naiveTag{}
		var compactions sync.WaitGroup
		for range 40 {
			batch, gone := &Batch{}, random.Uint32N(400)
			delete(tags, gone)
			for _, number := range random.Perm(400)[:1<<random.IntN(8)] {
				names := []string{text(1, 12), text(1, 6)}[:1+random.IntN(2)]
				tags[uint32(number)] = naiveTag{names: names}
				batch.Add(uint32(number), names[0], names[1:]...)
			}
			index.Put(batch, gone)
			if random.IntN(2) == 0 {
				compactions.Go(index.Compact)
			}
			for range 100 {
				number, count := random.Uint32N(400), random.Uint64N(20)
				if index.SetCount(number, count); tags[number].names != nil {
					tags[number] = naiveTag{tags[number].names, count}
				}
			}
			for range 4 {
				limit := 1 << random.IntN(10)
				query := Query{Text: text(0, 6), Limit: limit, Enough: limit}
				want := naiveMatches(tags, query.Text)
				if got := index.Search(query); !got.equals(want, limit) {
					t.Fatalf("seed %d: %+v finds %v, want the first of %v", seed, query, got, want)
				}
				slices.Sort(want.Prefixed)
				slices.Sort(want.Mistyped)
				if got := index.SearchAmong(query, append(slices.Sorted(maps.Keys(tags)), 999)); !got.equals(want, limit) {
					t.Fatalf("seed %d: %+v finds %v among all, want the first of %v", seed, query, got, want)
				}
			}
		}
		compactions.Wait()
		if index.Compact(); index.Len() != len(tags) || len(index.segments) > 5 {
			t.Fatalf("seed %d: %d tags in %d segments, want %d tags", seed, index.Len(), len(index.segments), len(tags))
		}
	}
}

func TestOnlyAccentsAreIgnored(t *testing.T) {
	for name, want := range map[string]string{
		"côte": "cote", "łódź": "lodz", "việt": "viet", "œuvre": "oeuvre", "ёж": "еж", "שָׁלוֹם": "שלום", "किताब": "किताब", "c++": "c++",
	} {
		if got := unaccented(name); got != want {
			t.Errorf("%q becomes %q, want %q", name, got, want)
		}
	}
}

func BenchmarkMillionTags(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	name := func() string {
		words := make([]string, 1+random.IntN(3))
		for i := range words {
			for range 3 + random.IntN(6) {
				words[i] += string(rune('a' + random.IntN(26)))
			}
		}
		return strings.Join(words, "-")
	}
	heapBytes := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const tags = 1_000_000
	index, batch, before := &Index{}, &Batch{}, heapBytes()
	for number := range uint32(tags) {
		batch.Add(number, name())
	}
	start := time.Now()
	index.Put(batch)
	for number := range uint32(tags) {
		index.SetCount(number, tags/uint64(number+1))
	}
	b.Logf("built in %v, with %.0f bytes a tag", time.Since(start), (heapBytes()-before)/tags)
	for _, chars := range []int{0, 1, 3, 5, 8} {
		b.Run(fmt.Sprint(chars, " characters"), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				text := (name() + name() + name())[:chars]
				start := time.Now()
				index.Search(Query{Text: text, Limit: 30, Enough: 10})
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
		})
	}
}
