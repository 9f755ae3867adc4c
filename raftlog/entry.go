package raftlog

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// An entry's data is a count of commands, then each command's length and bytes;
// the numbers are uvarints. No data at all marks the start of a leader's term.

var errDamagedEntry = errors.New("the entry is not a list of commands")

// packCommands allocates exactly, because a machine may keep the entry alive.
func packCommands(commands [][]byte) []byte {
	size := uvarintBytes(len(commands))
	for _, command := range commands {
		size += uvarintBytes(len(command)) + len(command)
	}
	data := binary.AppendUvarint(make([]byte, 0, size), uint64(len(commands)))
	for _, command := range commands {
		data = append(binary.AppendUvarint(data, uint64(len(command))), command...)
	}
	return data
}

func uvarintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// unpackCommands returns commands that alias data.
func unpackCommands(data []byte) ([][]byte, error) {
	count, n := binary.Uvarint(data)
	if n <= 0 || count > uint64(len(data)) {
		return nil, errDamagedEntry
	}
	data = data[n:]
	commands := make([][]byte, count)
	for i := range commands {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return nil, errDamagedEntry
		}
		data = data[n:]
		commands[i], data = data[:size:size], data[size:]
	}
	if len(data) > 0 {
		return nil, errDamagedEntry
	}
	return commands, nil
}
