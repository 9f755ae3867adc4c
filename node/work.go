package node

import (
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/shard"
)

// Work is what a shard replica has done since it started. Its times include waits for locks and for a processor.
type Work struct {
	// Applying is the time spent on log entries, and AppliedBytes the size of their commands.
	Applying     time.Duration
	AppliedBytes int64
	// Searching is the time spent reading homes and searching stripes, from a sample.
	Searching time.Duration
}

type workMeter struct {
	applying, searching stopwatch
	appliedBytes        atomic.Int64
}

func (m *workMeter) read() *Work {
	return &Work{Applying: m.applying.total(), AppliedBytes: m.appliedBytes.Load(), Searching: m.searching.total()}
}

// stopwatch adds up spans of time, which may overlap.
type stopwatch struct{ nanoseconds atomic.Int64 }

// timedSearches is how many searches each one that is timed stands for.
const timedSearches = 8

func (s *stopwatch) addSample(start time.Time, weight int64) {
	s.nanoseconds.Add(weight * int64(time.Since(start)))
}

func (s *stopwatch) total() time.Duration { return time.Duration(s.nanoseconds.Load()) }

// meteredShard times a state machine, which may not read a clock itself.
type meteredShard struct {
	*shard.Group
	work *workMeter
}

func (m meteredShard) Apply(index uint64, commands [][]byte) []any {
	defer m.work.applying.addSample(time.Now(), 1)
	size := 0
	for _, command := range commands {
		size += len(command)
	}
	m.work.appliedBytes.Add(int64(size))
	return m.Group.Apply(index, commands)
}
