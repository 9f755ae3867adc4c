package heap

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

var garbage []byte

func TestFitTouchesLittleOfItsBudget(t *testing.T) {
	const budgetBytes = 1 << 30
	runtime.GC()                  // for the collector to take its own pages first
	garbage = make([]byte, 6<<20) // the heap now ends in used pages
	garbage = nil
	runtime.GC()
	Fit(budgetBytes)
	Fit(budgetBytes)
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil || usage.Maxrss<<10 > budgetBytes/2 {
		t.Errorf("the process has had %d MiB resident: %v", usage.Maxrss>>10, err)
	}
}
