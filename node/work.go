package node

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tagshard/tagshard/shard"
)

// Work is what a shard replica has done since it started. Its times include waits for a processor, but not for the lock.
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

// stopwatch adds up spans of time, which may overlap. It times one in so many, and counts it for all.
type stopwatch struct {
	oneIn       int64
	nanoseconds atomic.Int64
}

func (s *stopwatch) Start() (began time.Time) {
	if rand.Int64N(s.oneIn) == 0 {
		return time.Now()
	}
	return began
}

func (s *stopwatch) Stop(began time.Time) {
	if !began.IsZero() {
		s.nanoseconds.Add(s.oneIn * int64(time.Since(began)))
	}
}

func (s *stopwatch) total() time.Duration { return time.Duration(s.nanoseconds.Load()) }

// meter returns a group's state machine, with its work counted.
func (m *workMeter) meter(group *shard.Group) meteredShard {
	m.applying.oneIn, m.searching.oneIn = 1, 8 // reading the clock would be a twentieth of a search
	group.Applying, group.Searching = &m.applying, &m.searching
	return meteredShard{group, m}
}

type meteredShard struct {
	*shard.Group
	work *workMeter
}

func (m meteredShard) Apply(index uint64, commands [][]byte) []any {
	size := 0
	for _, command := range commands {
		size += len(command)
	}
	m.work.appliedBytes.Add(int64(size))
	return m.Group.Apply(index, commands)
}
