// Package heap fits the Go runtime to a server's memory budget.
package heap

import (
	"os"
	"runtime/debug"
)

// Fit keeps the process within a budget, by collecting garbage sooner as it nears that.
// GOMEMLIMIT in the environment overrides it.
func Fit(budgetBytes int64) {
	// The program's own pages are resident too, and the runtime does not count them.
	const programBytes, leastBytes = 48 << 20, 128 << 20
	limit := max(budgetBytes-budgetBytes/32-programBytes, leastBytes)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	preferHugePages(limit)
}
