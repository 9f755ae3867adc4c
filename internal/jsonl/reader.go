package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

const bufferBytes = 64 << 10

// byteOrderMark starts a later line when files that had one are concatenated.
var byteOrderMark = []byte("\ufeff")

// Reader reads rows from UTF-8 text, or from UTF-16 with a byte order mark.
// Its memory is bounded by limits.ImportLineBytes, whatever the input.
type Reader struct {
	source *bufio.Reader
	line   int64
	// long gathers a line that overflows source's buffer.
	long   []byte
	parser parser
	// err ended the input, and is returned from then on.
	err error
}

// NewReader returns a Reader that buffers r.
func NewReader(r io.Reader) *Reader {
	// The fallback is Nop because a UTF-8 decoder would hide invalid bytes.
	text := transform.NewReader(bufio.NewReaderSize(r, bufferBytes), unicode.BOMOverride(transform.Nop))
	return &Reader{source: bufio.NewReaderSize(text, bufferBytes)}
}

// Read returns the next row, which the caller owns, or io.EOF after the last.
// A *problem.Error means that one line was bad, and reading can go on.
// Any other error is final.
func (r *Reader) Read() (row Row, err error) {
	err = r.ReadInto(&row)
	return row, err
}

// ReadInto is Read, but reuses the row's list of tags.
func (r *Reader) ReadInto(row *Row) (err error) {
	tags := row.Tags[:0]
	for *row = (Row{}); r.err == nil; {
		line, err := r.readLine()
		if err != nil {
			return err
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark)); len(line) > 0 {
			*row, err = r.parser.parse(line, tags)
			return err
		}
	}
	return r.err
}

// Line returns the number, from 1, of the line that Read last returned or refused.
func (r *Reader) Line() int64 { return r.line }

// readLine returns the next line, which is valid until the next call.
func (r *Reader) readLine() ([]byte, error) {
	line, err := r.source.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.readLongLine(line)
	}
	switch {
	case errors.Is(err, io.EOF):
		r.err = io.EOF
	case err != nil:
		// What came before the failure may be a fragment, so it is dropped.
		r.err = readFailure(r.line+1, err)
		return nil, r.err
	}
	if len(line) > 0 {
		r.line++
	}
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if len(line) > limits.ImportLineBytes {
		return nil, problem.New(problem.LimitExceeded, "the line is longer than the limit of %d bytes; %s",
			limits.ImportLineBytes, oneObjectALine)
	}
	return line, nil
}

// readLongLine reads to the end of the line that begins with start. Once it has
// enough to show that the line is over the limit, it discards the rest.
func (r *Reader) readLongLine(start []byte) ([]byte, error) {
	r.long = append(r.long[:0], start...)
	for {
		part, err := r.source.ReadSlice('\n')
		if len(r.long) <= limits.ImportLineBytes+len("\r\n") {
			r.long = append(r.long, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.long, err
		}
	}
}

func readFailure(line int64, cause error) error {
	if known, ok := errors.AsType[*problem.Error](cause); ok {
		// Left in the chain it would pass for a bad line, and the caller would read on for ever.
		cause = errors.New(known.Detail)
	}
	return fmt.Errorf("read line %d: %w", line, cause)
}
