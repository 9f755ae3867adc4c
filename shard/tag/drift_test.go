package tag

import (
	"slices"
	"testing"

	"github.com/tagshard/tagshard/internal/wire"
)

func TestDriftFollowsACountClosely(t *testing.T) {
	var homes Homes
	cursor := homes.StartDrift(7)
	var count, known uint64
	logged := 0
	step := func(next uint64) {
		homes.drift.note(5, count, next)
		moved := homes.Drift(cursor)
		for _, reported := range moved.Counts {
			known, logged = uint64(reported), logged+1
		}
		if count, cursor = next, moved.Cursor; max(count, known)-min(count, known) > count/32 || count < 64 && known != count {
			t.Fatalf("a count of %d is known as %d", count, known)
		}
	}
	for count < 100_000 {
		step(count + 1)
	}
	for count > 0 {
		step(count - 1)
	}
	if logged > 1000 {
		t.Errorf("%d changes were logged", logged)
	}
}

func TestDriftRefusesACursorThatItCannotHonour(t *testing.T) {
	var homes Homes
	if homes.Drift(&wire.DriftCursor{}) != nil {
		t.Error("it answered before it was started")
	}
	cursor := homes.StartDrift(7)
	homes.drift.note(5, 0, 1)
	if homes.StartDrift(8); !slices.Equal(homes.Drift(cursor).GetTerms(), []uint32{5}) {
		t.Error("a second reader disturbed the first")
	}
	if homes.Drift(&wire.DriftCursor{Log: 9}) != nil {
		t.Error("it answered for another replica")
	}
	for range driftEntries {
		homes.drift.note(5, 0, 1)
	}
	if homes.Drift(cursor) != nil {
		t.Error("it answered from entries that were overwritten")
	}
	cursor = homes.StartDrift(8)
	homes.StopDrift()
	if homes.StartDrift(9); homes.Drift(cursor) != nil {
		t.Error("a cursor outlived a restore")
	}
}
