package raftlog

import (
	"encoding/binary"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// A key is a kind, a big-endian group and, for an entry, a big-endian index.
const (
	kindEntry    = 'e'
	kindSnapshot = 's'
	kindVote     = 'v'

	groupKeyBytes = 1 + 4
	entryKeyBytes = groupKeyBytes + 8
)

func groupKey(kind byte, group uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, entryKeyBytes), kind), group)
}

func entryKey(group uint32, index uint64) []byte {
	return binary.BigEndian.AppendUint64(groupKey(kindEntry, group), index)
}

// groupEnd is above every key of that kind and group, and below the next group's.
func groupEnd(kind byte, group uint32) []byte {
	return binary.BigEndian.AppendUint64(groupKey(kind, group), math.MaxUint64)
}

func groupOfKey(key []byte) uint32 { return binary.BigEndian.Uint32(key[1:]) }
func indexOfKey(key []byte) uint64 { return binary.BigEndian.Uint64(key[groupKeyBytes:]) }

// splitByGroup makes Pebble end a table where a group's entries end. A flushed
// table then overlaps no older one, so it is moved and finally dropped whole
// instead of being rewritten.
func splitByGroup(start []byte) (pebble.SpanPolicy, []byte, error) {
	if len(start) < entryKeyBytes || start[0] != kindEntry || groupOfKey(start) == math.MaxUint32 {
		return pebble.SpanPolicy{}, nil, nil
	}
	return pebble.SpanPolicy{}, entryKey(groupOfKey(start)+1, 0), nil
}
