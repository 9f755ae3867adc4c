// Package heap fits the Go runtime to a server's memory budget.
package heap

import (
	"os"
	"runtime/debug"
)

// garbagePercent is under half the usual. Most of the heap has no pointers, so a collection is cheap.
const garbagePercent = 40

// Fit keeps the process within a budget, by collecting garbage sooner as it nears that.
// GOMEMLIMIT and GOGC in the environment override it.
func Fit(budgetBytes int64) {
	// The program's own pages are resident too, and the runtime does not count them.
	const programBytes, leastBytes = 48 << 20, 128 << 20
	limit := max(budgetBytes-budgetBytes/32-programBytes, leastBytes)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
	preferHugePages(limit)
}
