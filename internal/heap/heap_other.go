//go:build !linux

package heap

func preferHugePages(int64) {}

func residentBytes() int64 { return 0 }
