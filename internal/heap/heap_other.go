//go:build !linux

package heap

func preferHugePages(int64) {}

func followResidentMemory(int64) {}
