// Package heap fits the Go runtime to a server's memory budget.
package heap

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// garbagePercent is under half the usual. Most of the heap has no pointers, so a collection is cheap.
	garbagePercent = 40
	// A small heap may hold a sixteenth of the budget in garbage, or it would be collected many times a second.
	garbageParts, maxGarbagePercent = 16, 400

	programBytes, leastLimitBytes = 48 << 20, 128 << 20
	tuneEvery                     = 500 * time.Millisecond
)

// Fit keeps the process within a budget, by collecting garbage sooner as it nears that.
// GOMEMLIMIT and GOGC in the environment override it.
func Fit(budgetBytes int64) {
	preferHugePages(budgetBytes)
	go func() {
		// Setting either stops the world, so neither is set to what it is.
		for limit, percent := int64(0), 0; ; time.Sleep(tuneEvery) {
			nextLimit, nextPercent := choose(budgetBytes)
			if nextLimit != limit && os.Getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(nextLimit)
			}
			if nextPercent != percent && os.Getenv("GOGC") == "" {
				debug.SetGCPercent(nextPercent)
			}
			limit, percent = nextLimit, nextPercent
		}
	}()
}

func choose(budgetBytes int64) (limitBytes int64, percent int) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	counted, live := int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
	// The runtime does not count the program, Pebble's caches in a build with cgo, or the parts of
	// huge pages that it believes it has returned. A sixteenth is left for those to grow.
	uncounted := max(residentBytes()-counted, programBytes) &^ (4<<20 - 1)
	return max(budgetBytes-budgetBytes/16-uncounted, budgetBytes*2/3, leastLimitBytes),
		int(min(max(100*budgetBytes/garbageParts/max(live, 1), garbagePercent), maxGarbagePercent))
}
