package rows

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSegmentMatchesAMapThroughCompactions(t *testing.T) {
	type stored struct {
		value      string
		checkpoint uint32
	}
	random, want := rand.New(rand.NewPCG(6, 6)), map[PackedKey]stored{}
	var s segment
	for checkpoint := uint32(1); checkpoint < 200; checkpoint += 5 {
		for range 2000 {
			key := PackedKey{random.Uint32N(3), fmt.Sprint(random.IntN(4000))}
			size := random.IntN(40)
			if random.IntN(500) == 0 {
				size = 100_000 // larger than a chunk
			}
			want[key] = stored{strings.Repeat(string(rune('a'+random.IntN(26))), size), checkpoint}
			s.set(checkpoint, key, []byte(want[key].value))
		}
		shedBytes, durable := random.IntN(2)*s.chunkBytes/2, checkpoint-1
		s = s.compacted(durable, shedBytes)
		for key, row := range want {
			got, found := s.get(key)
			if droppable := row.checkpoint <= durable && (shedBytes > 0 || row.value == ""); !found && droppable {
				delete(want, key)
			} else if !found || string(got) != row.value {
				t.Fatalf("row %v is %.20q, found %t; want %.20q", key, got, found, row.value)
			}
		}
		if s.rows != len(want) {
			t.Fatalf("%d rows, want %d", s.rows, len(want))
		}
	}
}
