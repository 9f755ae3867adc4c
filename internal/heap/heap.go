// Package heap fits the Go runtime, and the caches on its heap, to a server's memory budget.
// What it sets holds for the whole process, and GOMEMLIMIT and GOGC override it.
package heap

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// garbagePercent is under half the usual. Most of the heap has no pointers, so a collection is cheap.
	garbagePercent = 40
	// A small heap may hold a sixteenth of the budget in garbage, or it would be collected many times a second.
	garbageParts, maxGarbagePercent = 16, 400
	// leastGarbagePercent is the room that caches must leave, or the collector would never rest.
	leastGarbagePercent = 20

	programBytes, leastLimitBytes = 48 << 20, 128 << 20
	// A process is idle if it allocates less than idleBytes between two looks.
	idleBytes = 1 << 20
	tuneEvery = 500 * time.Millisecond
)

// advice is given once in a process. A second time, the runtime would clear as much memory as the budget.
var advice sync.Once

// Fit keeps the process within a budget, by collecting garbage sooner as it nears that. GOMEMLIMIT and GOGC
// in the environment override it. It keeps owedBytes at what caches should give up for the rest of the heap.
func Fit(budgetBytes int64) (owedBytes *atomic.Int64) {
	advice.Do(func() { preferHugePages(budgetBytes) })
	t := &tuner{budgetBytes: budgetBytes, releasedAtBytes: read("/gc/heap/allocs:bytes")}
	go func() {
		for ; ; time.Sleep(tuneEvery) {
			t.tune()
			t.releaseWhenIdle()
		}
	}()
	return &t.owedBytes
}

type tuner struct {
	owedBytes   atomic.Int64
	budgetBytes int64
	// As of the last look.
	limitBytes, percent, cycles, allocatedBytes int64
	// As of the last release.
	releasedAtBytes int64
}

func (t *tuner) tune() {
	counted := read("/memory/classes/total:bytes") - read("/memory/classes/heap/released:bytes")
	// The runtime does not count the program, Pebble's caches in a build with cgo, or the parts of
	// huge pages that it believes it has returned. A sixteenth is left for those to grow.
	uncounted := max(residentBytes()-counted, programBytes) &^ (16<<20 - 1)
	limit := max(t.budgetBytes-t.budgetBytes/16-uncounted, t.budgetBytes*2/3, leastLimitBytes)
	live := read("/gc/heap/live:bytes")
	percent := min(max(100*t.budgetBytes/garbageParts/max(live, 1)/20*20, garbagePercent), maxGarbagePercent)
	// Setting either stops the world, so neither is set to what it is.
	if limit != t.limitBytes && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if percent != t.percent && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(percent))
	}
	// Only a collection shows what the last eviction freed.
	cycles := read("/gc/cycles/total:gc-cycles")
	if cycles != t.cycles {
		lacking := live + live*leastGarbagePercent/100 - read("/gc/heap/goal:bytes")
		t.owedBytes.Store(min(max(t.owedBytes.Load()+lacking/2, 0), t.budgetBytes/2))
	}
	t.limitBytes, t.percent, t.cycles = limit, percent, cycles
}

// releaseWhenIdle returns the garbage of a busy spell to the system, which the runtime would take minutes to do.
func (t *tuner) releaseWhenIdle() {
	allocated := read("/gc/heap/allocs:bytes")
	idle := allocated-t.allocatedBytes < idleBytes
	if t.allocatedBytes = allocated; idle && allocated-t.releasedAtBytes > t.budgetBytes/2 {
		t.releasedAtBytes = allocated
		debug.FreeOSMemory()
	}
}

func read(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
