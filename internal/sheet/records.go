package sheet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

const (
	readAheadBytes = 64 << 10
	// rereadBytes is how much more text may be read twice, after broken quotes, than was read once.
	// Without a bound, a file whose every line opens a quote would take quadratic time.
	rereadBytes = 16 * limits.ImportLineBytes
)

// records streams a table's records that are not blank.
type records struct {
	source    *bufio.Reader
	delimiter byte
	cells     []string
	// line is where the last record began, and nextLine where the source stands. Both count from 1.
	line, nextLine int64
	// ended is why the source has no more than it has buffered.
	ended      error
	rereadLeft int64
}

func newRecords(source *bufio.Reader, delimiter byte) *records {
	return &records{source: source, delimiter: delimiter, nextLine: 1, rereadLeft: rereadBytes}
}

// Record is a row of cells that is not blank, or else the reason that its line cannot be split.
type Record struct {
	Line  int
	Cells []string
	Err   error
}

// Split returns all the records of a text, for small tables that do not hold items.
func Split(text string, delimiter byte) (all []Record, err error) {
	r := newRecords(bufio.NewReaderSize(strings.NewReader(text), limits.ImportLineBytes), delimiter)
	for {
		cells, err := r.read()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil && !isBadLine(err) {
			return nil, err
		}
		all = append(all, Record{int(r.line), slices.Clone(cells), err})
	}
}

// read returns cells that are valid until the next call. A *problem.Error refuses one
// line, and reading goes on from the line after it. Any other error is final.
func (r *records) read() ([]string, error) {
	for {
		if cells, err := r.readAny(); err != nil || countFilled(cells) > 0 {
			return cells, err
		}
	}
}

func (r *records) readAny() ([]string, error) {
	r.line = r.nextLine
	for {
		data, _ := r.source.Peek(r.source.Buffered())
		s := splitter{delimiter: r.delimiter, data: data, atEOF: errors.Is(r.ended, io.EOF)}
		if len(data) == 0 && s.atEOF {
			return nil, io.EOF
		}
		cells, err := s.record(r.cells[:0])
		switch {
		case err == nil:
			r.cells = cells
			r.discard(data[:s.at])
			return cells, nil
		case !errors.Is(err, errNeedMore) && (s.atEOF || lineLength(data) < len(data)):
			return nil, r.refuseLine(data, s.at, invalid("%v", err))
		case r.ended != nil:
			// Not wrapped: a problem in the chain would pass for a bad line.
			return nil, fmt.Errorf("read line %d: %s", r.line, r.ended.Error())
		case len(data) < r.source.Size():
			_, r.ended = r.source.Peek(min(max(2*len(data), readAheadBytes), r.source.Size()))
		case lineLength(data) == len(data):
			return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", r.line, len(data))
		default:
			return nil, r.refuseLine(data, s.at, problem.New(problem.LimitExceeded, "%v within the limit of %d bytes", errOpenQuote, len(data)))
		}
	}
}

// refuseLine drops only the first line of a broken record: the lines after a stray quote are good rows.
func (r *records) refuseLine(data []byte, scanned int, refusal error) error {
	if r.rereadLeft -= int64(scanned); r.rereadLeft < 0 {
		return fmt.Errorf("line %d: too many double quotes are never closed to read on", r.line)
	}
	r.discard(data[:lineLength(data)])
	return refusal
}

func (r *records) discard(read []byte) {
	r.nextLine += countLineBreaks(read)
	r.rereadLeft += int64(len(read))
	_, _ = r.source.Discard(len(read))
}

func countFilled(cells []string) (filled int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			filled++
		}
	}
	return filled
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

func isBadLine(err error) bool {
	_, bad := errors.AsType[*problem.Error](err)
	return bad
}
