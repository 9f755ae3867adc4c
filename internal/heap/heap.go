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
	if os.Getenv("GOMEMLIMIT") == "" {
		setLimit(budgetBytes, 0)
		go followResidentMemory(budgetBytes)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
	preferHugePages(budgetBytes)
}

// setLimit leaves room for resident memory that the runtime does not count, and for that to grow.
func setLimit(budgetBytes, uncountedBytes int64) {
	const programBytes, leastBytes = 48 << 20, 128 << 20
	debug.SetMemoryLimit(max(budgetBytes-budgetBytes/16-max(uncountedBytes, programBytes), budgetBytes*2/3, leastBytes))
}
