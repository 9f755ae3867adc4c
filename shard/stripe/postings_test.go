package stripe

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPostingsMatchSetsThroughEncoding(t *testing.T) {
	terms := []uint32{1, 1025, math.MaxUint32}
	rapid.Check(t, func(t *rapid.T) {
		var p postings
		want := map[uint32]map[uint32]bool{terms[0]: {}, terms[1]: {}, terms[2]: {}}
		base := rapid.SampledFrom([]uint32{0, math.MaxUint32 - 200}).Draw(t, "base")
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			term, first := rapid.SampledFrom(terms).Draw(t, "term"), rapid.Uint32Range(0, 100).Draw(t, "first")
			for i := range rapid.Uint32Range(1, 2*denseItems).Draw(t, "run") {
				if ordinal := base + first + i; want[term][ordinal] {
					p.remove(term, ordinal)
					delete(want[term], ordinal)
				} else {
					p.add(term, ordinal)
					want[term][ordinal] = true
				}
			}
			if encoded := appendPostings(nil, &p); len(encoded) > 0 && rapid.Bool().Draw(t, "reload") {
				var err error
				if p, err = decodePostings(encoded); err != nil {
					t.Fatal(err)
				}
			}
			for term, set := range want {
				if got := p.items(term).ToArray(); !slices.Equal(got, slices.Sorted(maps.Keys(set))) || p.count(term) != uint64(len(set)) {
					t.Fatalf("term %d has %d items %v, want %v", term, p.count(term), got, set)
				}
			}
		}
	})
}

func TestCountsStayTrueWhenChangesRepeat(t *testing.T) {
	for _, items := range []uint32{3, 2 * denseItems} {
		var p postings
		for ordinal := range 2 * items {
			p.add(1, ordinal/2)
		}
		p.remove(1, 0)
		if p.remove(1, 0); p.count(1) != uint64(items-1) {
			t.Errorf("the count is %d, want %d", p.count(1), items-1)
		}
	}
}

// Replicas are compared by their bytes, and roaring has several forms for one set.
func TestEncodingIsTheSameWhetherOrNotReloaded(t *testing.T) {
	const full = 1 << 16
	var kept, reloaded postings
	for i := range uint32(2*full - 1) {
		for _, p := range []*postings{&kept, &reloaded} {
			if ordinal := i * 7 % full; i < full {
				p.add(1, ordinal)
			} else {
				p.remove(1, ordinal)
			}
		}
		if (i+1)%4096 > 1 {
			continue
		}
		encoded := appendPostings(nil, &reloaded)
		if !bytes.Equal(encoded, appendPostings(nil, &kept)) {
			t.Fatalf("the encodings differ after %d changes", i+1)
		}
		reloaded, _ = decodePostings(encoded)
	}
}

func FuzzDecodeRows(f *testing.F) {
	var p postings
	for ordinal := range uint32(2 * denseItems) {
		p.add(max(ordinal, denseItems), ordinal)
	}
	f.Add(appendPostings(nil, &p))
	f.Add([]byte(packPage(&[pageCards][]byte{3: []byte("card")})))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodePostings(data)
		if decoded, err := decodePage(data); err == nil {
			cards := decoded.cards()
			if !bytes.HasPrefix(data, packPage(&cards)) {
				t.Error("a page changed when it was packed again")
			}
		}
	})
}
