package stripe

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tagshard/tagshard/shard/tag"
)

// Replicas merge at different moments, and are compared by their bytes.
func TestPostingsMatchSetsHoweverTheyAreMerged(t *testing.T) {
	terms := []uint32{1, 1025, math.MaxUint32}
	rapid.Check(t, func(t *rapid.T) {
		var p postings
		var row, all []byte
		want := map[uint32]map[uint32]bool{terms[0]: {}, terms[1]: {}, terms[2]: {}}
		base := rapid.SampledFrom([]uint32{0, math.MaxUint32 - 200}).Draw(t, "base")
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			var amendments []byte
			for range rapid.IntRange(1, 3).Draw(t, "runs") {
				term, first, added := rapid.SampledFrom(terms).Draw(t, "term"), rapid.Uint32Range(0, 100).Draw(t, "first"), rapid.Bool().Draw(t, "added")
				for i := range rapid.Uint32Range(1, 2*denseItems).Draw(t, "run") {
					amendments = appendAmendment(amendments, tag.Change{Term: term, Ordinal: base + first + i, Added: added})
					if want[term][base+first+i] = true; !added {
						delete(want[term], base+first+i)
					}
				}
			}
			p.amend(amendments)
			all = append(all, amendments...)
			row, _ = mergePostings(row, amendments)
			again, _ := mergePostings(row, amendments)
			if atOnce, err := mergePostings(nil, all); err != nil || !bytes.Equal(row, atOnce) || !bytes.Equal(row, again) {
				t.Fatalf("merged in steps: %x; twice: %x; at once: %x, %v", row, again, atOnce, err)
			}
			if rapid.Bool().Draw(t, "reload") {
				p, _ = decodePostings(row)
			}
			for term, set := range want {
				if got := p.items(term).ToArray(); !slices.Equal(got, slices.Sorted(maps.Keys(set))) || p.count(term) != uint64(len(set)) {
					t.Fatalf("term %d has %d items %v, want %v", term, p.count(term), got, set)
				}
			}
		}
	})
}

func TestPagesMatchAnArrayAndKeepTheirOldCards(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p page
		var row []byte
		var want [pageCards][]byte
		held := map[*page][pageCards][]byte{}
		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			i, card := rapid.Uint32Range(0, pageCards-1).Draw(t, "index"), rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "card")
			amendment := appendCardAmendment(nil, i, card)
			want[i] = card
			p.amend(amendment)
			row, _ = mergePage(row, amendment)
			if held[new(p)] = want; !bytes.Equal(row, packPage(&want, 0)) {
				t.Fatalf("the merged row is %x", row)
			}
		}
		for old, want := range held {
			for i, card := range old.cards() {
				if !bytes.Equal(card, want[i]) || !bytes.Equal(old.card(uint32(i)), want[i]) {
					t.Fatalf("card %d is %x or %x, want %x", i, card, old.card(uint32(i)), want[i])
				}
			}
		}
	})
}

func allPairs(p *postings) []pair {
	pairs := slices.Clone(p.sparse)
	for _, d := range p.dense {
		for _, ordinal := range d.items.ToArray() {
			pairs = append(pairs, pairOf(d.term, ordinal))
		}
	}
	slices.Sort(pairs)
	return pairs
}

func FuzzDecodeRows(f *testing.F) {
	var amendments []byte
	for ordinal := range uint32(2 * denseItems) {
		amendments = appendAmendment(amendments, tag.Change{Term: max(ordinal, denseItems), Ordinal: ordinal, Added: true})
	}
	row, _ := mergePostings(nil, amendments)
	f.Add(row, amendments[:2*amendmentBytes])
	f.Add([]byte(packPage(&[pageCards][]byte{3: []byte("card")}, 0)), appendCardAmendment(nil, 4, []byte("next")))
	f.Fuzz(func(t *testing.T, data, amendments []byte) {
		if p, err := decodePostings(data); err == nil {
			p.amend(amendments)
			merged, _ := mergePostings(data, amendments)
			reloaded, err := decodePostings(merged)
			if err != nil || !slices.Equal(allPairs(&p), allPairs(&reloaded)) {
				t.Errorf("postings differ when amended and when merged: %v", err)
			}
		}
		if decoded, err := decodePage(data); err == nil {
			if cards := decoded.cards(); !bytes.HasPrefix(data, packPage(&cards, 0)) {
				t.Error("a page changed when it was packed again")
			}
			if merged, _ := mergePage(data, amendments); len(merged) > 0 {
				if _, err := decodePage(merged); err != nil {
					t.Errorf("a merged page cannot be read: %v", err)
				}
			}
		}
	})
}
