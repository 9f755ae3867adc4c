package heap

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"golang.org/x/sys/unix"
)

// maxAdvisedBytes bounds the address space that is claimed ahead of need.
const maxAdvisedBytes = 16 << 30

// preferHugePages asks for huge pages where the heap will grow. Most of a request's time is
// cache misses at scattered addresses, and with small pages each also misses the TLB.
// Many systems give huge pages only on request, and the runtime makes none. The
// advice stays with addresses, so it is given for a block that is freed untouched.
func preferHugePages(bytes int64) {
	_ = unix.Madvise(make([]byte, min(bytes, maxAdvisedBytes)), unix.MADV_HUGEPAGE) // without it, all is only slower
	debug.FreeOSMemory()
}

// followResidentMemory lowers the runtime's limit by whatever else the process holds: its program,
// Pebble's caches in a build with cgo, and the parts of huge pages that the runtime thinks it has returned.
func followResidentMemory(budgetBytes int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(500 * time.Millisecond) {
		var size, pages int64
		statm, _ := os.ReadFile("/proc/self/statm")
		if _, err := fmt.Sscan(string(statm), &size, &pages); err != nil {
			return
		}
		metrics.Read(samples)
		setLimit(budgetBytes, pages*int64(os.Getpagesize())-int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()))
	}
}
