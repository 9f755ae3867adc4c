package tally

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTopEqualsASortOfAllCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var counts Counts
	model := map[uint32]uint32{}
	for step := range 20_000 {
		// Some blocks stay absent, and most counts tie.
		term := random.Uint32N(1+random.Uint32N(1500)) + random.Uint32N(2)*20*blockTerms
		switch n := model[term]; {
		case n > 0 && random.IntN(8) == 0:
			counts.Add(term, -int(n))
			delete(model, term)
		case step%500 == 0:
			counts.AddEach([]uint32{term, term})
			model[term] += 2
		default:
			counts.Add(term, 1)
			model[term]++
		}
		if step%97 != 0 {
			continue
		}
		var want []Count
		for term, n := range model {
			want = append(want, CountOf(term, n))
		}
		slices.Sort(want)
		if got := slices.Sorted(counts.All()); !slices.Equal(got, want) {
			t.Fatalf("step %d: all counts are %x, want %x", step, got, want)
		}
		limit := 1 << random.IntN(13)
		if got, want := counts.Top(limit), want[:min(limit, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("step %d: the top %d are %x, want %x", step, limit, got, want)
		}
	}
}
