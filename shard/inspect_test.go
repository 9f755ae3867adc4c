package shard

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/mark"
)

func freeze(g *Group, first, last uint32) *wire.Inspect_Checksums {
	g.Expect(1)
	request := wire.Propose(1, &wire.Command_Freeze{Freeze: &wire.Freeze{Ticket: 1, FirstSlot: first, LastSlot: last}})
	return &wire.Inspect_Checksums{Ticket: 1, Index: must(apply(g, request)).Number}
}

// One replica keeps every row in memory, one checkpoints and evicts, and one keeps
// starting over from a snapshot. Bitmaps fill, empty and change form, and days expire.
func TestChecksumsDependOnlyOnTheLog(t *testing.T) {
	if testing.Short() {
		t.Skip("takes minutes under the race detector, and runs nothing concurrently")
	}
	const items, bits = 6000, 13
	random := rand.New(rand.NewPCG(7, 7))
	replicas := [...]*Group{openStriped(t, everySlot, bits), openStriped(t, everySlot, bits), openStriped(t, everySlot, bits)}
	all := func(request *wire.Request) {
		for _, g := range replicas {
			must(apply(g, request))
		}
	}
	var delivered [mark.Hops]mark.Sequences
	for round, share := range []float64{1, 0.5, 0.9, 0.05, 0.002, 0.7, 0} {
		now := time.Date(2030, 1, 1+2*round, 0, 0, 0, 0, time.UTC)
		edits := &wire.WriteItems{NowUnixMs: now.UnixMilli(), Request: &api.RequestID{Sender: random.Uint64(), Sequence: 1}}
		if round%2 == 1 {
			edits.Claim = &wire.Claim{KeyDigest: []byte{byte(round)}, AtUnixNs: now.UnixNano()}
		}
		for ordinal := uint32(1); ordinal <= items; ordinal++ {
			edits.Edits = append(edits.Edits, &wire.Edit{
				Position: ordinal, Id: fmt.Sprint(ordinal), Ordinal: ordinal,
				Replace: true, Add: []uint32{10 + random.Uint32N(100)}, Delete: random.Float64() >= share,
			})
		}
		all(write(edits))
		for range mark.Hops {
			all(deliver(&wire.Deliver{
				Cards:   replicas[0].CollectMarks(mark.Cards, everySlot, &delivered[mark.Cards], 0, math.MaxInt),
				Changes: replicas[0].CollectMarks(mark.Changes, everySlot, &delivered[mark.Changes], 0, math.MaxInt),
			}))
		}
		all(wire.Propose(1, &wire.Command_Acknowledge{Acknowledge: &wire.Acknowledge{
			Slots: everySlot.Bytes()[:200], CardsThrough: delivered[mark.Cards][:], ChangesThrough: delivered[mark.Changes][:],
		}}))
		if round%3 != 1 {
			must(0, replicas[1].BeginCheckpoint()())
		}
		must(0, replicas[2].Restore(bytes.NewReader(exportOf(replicas[2]))))

		var sums [len(replicas)]map[string]uint64
		for i, g := range replicas {
			sums[i] = must(g.FrozenChecksums(t.Context(), freeze(g, 0, place.Slots-1))).Checksums
			if len(sums[i]) == 0 || !maps.Equal(sums[i], sums[0]) {
				t.Fatalf("round %d: replica %d has other checksums", round, i)
			}
		}
	}
}

// BenchmarkFreeze times how long a Freeze holds up a group that has 300,000 changed items.
func BenchmarkFreeze(b *testing.B) {
	g, edits := openStriped(b, everySlot, 16), &wire.WriteItems{}
	for ordinal := uint32(1); ordinal <= 300_000; ordinal++ {
		edits.Edits = append(edits.Edits, &wire.Edit{Id: fmt.Sprint(ordinal), Ordinal: ordinal, Add: []uint32{10}})
	}
	must(apply(g, write(edits)))
	for b.Loop() {
		g.Forget(freeze(g, 0, 7).Ticket)
	}
}
