package raftlog

import (
	"slices"

	"github.com/hashicorp/raft"
)

// pieceBytes is the longest byte string that Raft's msgpack decoder reads in one
// step. It reallocates for each further step, so a 40 MiB entry would make
// gigabytes of garbage and pauses long enough to cost an election. A larger
// entry therefore travels as several pieces that share its index.
const pieceBytes = 256 << 10

// splitEntries returns request itself, or a copy with large entries in pieces.
func splitEntries(request *raft.AppendEntriesRequest) *raft.AppendEntriesRequest {
	if !slices.ContainsFunc(request.Entries, func(entry *raft.Log) bool { return len(entry.Data) > pieceBytes }) {
		return request
	}
	split := *request
	split.Entries = nil
	for _, entry := range request.Entries {
		for start := 0; start == 0 || start < len(entry.Data); start += pieceBytes {
			piece := *entry
			piece.Data = entry.Data[start:min(start+pieceBytes, len(entry.Data))]
			split.Entries = append(split.Entries, &piece)
		}
	}
	return &split
}

// joinEntries undoes splitEntries, in place.
func joinEntries(request *raft.AppendEntriesRequest) {
	joined := request.Entries[:0]
	for pieces := request.Entries; len(pieces) > 0; {
		entry, count, size := pieces[0], 0, 0
		for ; count < len(pieces) && pieces[count].Index == entry.Index; count++ {
			size += len(pieces[count].Data)
		}
		if count > 1 {
			data := make([]byte, 0, size)
			for _, piece := range pieces[:count] {
				data = append(data, piece.Data...)
			}
			entry.Data = data
		}
		joined, pieces = append(joined, entry), pieces[count:]
	}
	request.Entries = joined
}
