package source

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
)

// spoolMemoryBytes is more than it takes to find a header.
const spoolMemoryBytes = 8 << 20

// spool keeps what is written to it: the start in memory, and the rest in a temporary file.
type spool struct {
	start []byte
	rest  *os.File
}

func (s *spool) Write(p []byte) (n int, err error) {
	if len(s.start) < spoolMemoryBytes {
		s.start = append(s.start, p...)
		return len(p), nil
	}
	if s.rest == nil {
		if s.rest, err = os.CreateTemp("", "tagshard-import-"); err == nil {
			// Where an open file can lose its name, not even a kill leaves it behind.
			_ = os.Remove(s.rest.Name())
		}
	}
	if err == nil {
		n, err = s.rest.Write(p)
	}
	if err != nil {
		return n, fmt.Errorf("keep a copy of the input while looking for its separator, which --separator avoids: %w", err)
	}
	return n, nil
}

func (s *spool) reader() io.Reader {
	if s.rest == nil {
		return bytes.NewReader(s.start)
	}
	return io.MultiReader(bytes.NewReader(s.start), io.NewSectionReader(s.rest, 0, math.MaxInt64))
}

func (s *spool) close() {
	if s.rest != nil {
		_ = s.rest.Close()
		_ = os.Remove(s.rest.Name())
	}
}
