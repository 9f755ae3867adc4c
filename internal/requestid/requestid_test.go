package requestid

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
)

func TestFloorIsTheLowestSequenceAwaited(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 2)), NewSource()
	var awaited []*api.RequestID
	for next := uint64(1); next < 10_000; {
		if len(awaited) > 0 && random.IntN(2) == 0 {
			i := random.IntN(len(awaited))
			source.End(awaited[i])
			awaited = slices.Delete(awaited, i, i+1)
			continue
		}
		id := source.Begin()
		if awaited = append(awaited, id); id.Sequence != next || id.Floor != awaited[0].Sequence {
			t.Fatalf("got %v, want sequence %d and floor %d", id, next, awaited[0].Sequence)
		}
		next++
	}
}
