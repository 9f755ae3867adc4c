package raftlog

import (
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/tagshard/tagshard/internal/disk"
)

// tally is the length and the checksum of what has been written to it.
type tally struct {
	bytes  int64
	digest *xxhash.Digest
}

func newTally() *tally { return &tally{digest: xxhash.New()} }

func (t *tally) Write(p []byte) (int, error) {
	t.bytes += int64(len(p))
	return t.digest.Write(p)
}

// checkedReader reads a spool that is being sent. If that is not what was written, it withholds the
// end and raises the alarm. The receiver would refuse it too, but cannot tell whose disk is at fault.
type checkedReader struct {
	file          io.Reader
	path          string
	alarm         *disk.Alarm
	written, read *tally
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.file.Read(p)
	_, _ = c.read.Write(p[:n]) // never fails
	damage := &disk.DamageError{Path: c.path}
	switch whole := c.read.bytes >= c.written.bytes; {
	case whole && c.read.digest.Sum64() != c.written.digest.Sum64():
		damage.Cause = disk.ErrChecksum
	case !whole && errors.Is(err, io.EOF):
		damage.Cause = disk.ErrTruncated
	default:
		return n, err
	}
	c.alarm.Raise(damage)
	return 0, damage
}
