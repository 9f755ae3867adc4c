package heap

import (
	"fmt"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// maxAdvisedBytes bounds the address space that is claimed ahead of need.
const maxAdvisedBytes = 16 << 30

// blockBytes is small, since the runtime clears the whole of a block that includes a page it has used.
const blockBytes = 16 << 20

// preferHugePages asks for huge pages where the heap will grow. Most of a request's time is
// cache misses at scattered addresses, and with small pages each also misses the TLB.
// Many systems give huge pages only on request, and the runtime makes none. The
// advice stays with addresses, so it is given for blocks that are freed untouched.
func preferHugePages(bytes int64) {
	percent := debug.SetGCPercent(-1)
	blocks := make([][]byte, min(bytes, maxAdvisedBytes)/blockBytes)
	for i := range blocks {
		blocks[i] = make([]byte, blockBytes)
		_ = unix.Madvise(blocks[i], unix.MADV_HUGEPAGE) // without it, all is only slower
	}
	debug.SetGCPercent(percent)
	debug.FreeOSMemory()
}

// residentBytes returns zero if it cannot tell.
func residentBytes() int64 {
	var size, pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
