// Package backup writes, reads and checks backup files.
//
// A file is a line that names its format, then frames. A frame is a length, a
// compressed wire.BackupPart, and a checksum of the file up to there. So a part is
// known to be whole and in its place before it is used, and only one is in memory.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

const (
	firstLinePrefix = "tagshard backup "
	firstLine       = firstLinePrefix + "1\n"

	// PageBytes is the size at which a page of rows ends.
	PageBytes = 512 << 10
	// MaxPartBytes bounds a part, compressed or not. It has room for a page that ends in the largest tag.
	MaxPartBytes = 8 << 20
)

var (
	compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(PageBytes), zstd.WithEncoderCRC(false))
	})
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxPartBytes))
	})
)

// checksum is the SHA-256 of the checksum before and a frame. The first is that of the first line.
type checksum [sha256.Size]byte

func (c *checksum) extend(frame []byte) {
	hash := sha256.New()
	hash.Write(c[:])
	hash.Write(frame)
	hash.Sum(c[:0])
}

// Writer writes a backup. It refuses a part that a Reader would.
type Writer struct {
	Contents
	out   io.Writer
	sum   checksum
	frame []byte
}

// NewWriter returns a writer that has written nothing yet.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, sum: sha256.Sum256([]byte(firstLine)), frame: []byte(firstLine)}
}

// Write adds a part.
func (w *Writer) Write(part *wire.BackupPart) error {
	if err := w.add(part); err != nil {
		return fmt.Errorf("the cluster holds data that could not be restored: %w", err)
	}
	return w.writeFrame(part)
}

func (w *Writer) writeFrame(part *wire.BackupPart) error {
	encoded, err := part.MarshalVT()
	if err != nil {
		return err
	}
	encoder, err := compressor()
	if err != nil {
		return err
	}
	start := len(w.frame)
	w.frame = encoder.EncodeAll(encoded, append(w.frame, 0, 0, 0, 0))
	size := len(w.frame) - start - 4
	if max(size, len(encoded)) > MaxPartBytes {
		return fmt.Errorf("a part of the backup has %d bytes; the limit is %d", len(encoded), MaxPartBytes)
	}
	binary.BigEndian.PutUint32(w.frame[start:], uint32(size))
	w.sum.extend(w.frame[start:])
	w.frame = append(w.frame, w.sum[:]...)
	_, err = w.out.Write(w.frame)
	w.frame = w.frame[:0]
	return err
}

// Reader reads a backup. Its errors are problems.
type Reader struct {
	Contents
	in     *bufio.Reader
	sum    checksum
	frame  bytes.Buffer
	offset int64 // of the frame being read
}

// NewReader reads as far as a backup's header.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReader(in), sum: sha256.Sum256([]byte(firstLine))}
	err := r.fill(len(firstLine))
	switch line := r.frame.String(); {
	case err != nil && strings.HasPrefix(firstLine, line):
		return nil, err
	case !strings.HasPrefix(line, firstLinePrefix):
		return nil, problem.New(problem.InvalidBackup, "the file is not a tagshard backup")
	case line != firstLine:
		return nil, problem.New(problem.InvalidBackup, "the backup is damaged, or is in a format newer than this release reads")
	}
	_, err = r.Next()
	return r, err
}

// Check reads a whole backup, and returns what it holds.
func Check(in io.Reader) (*Contents, error) {
	r, err := NewReader(in)
	for err == nil && r.End == nil {
		_, err = r.Next()
	}
	if err != nil {
		return nil, err
	}
	return &r.Contents, nil
}

// Next returns the next part. The last is the end, which it returns only if the whole file is sound.
func (r *Reader) Next() (*wire.BackupPart, error) {
	r.offset += int64(r.frame.Len())
	r.frame.Reset()
	if err := r.fill(4); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(r.frame.Bytes())
	if size > MaxPartBytes {
		return nil, r.damaged(errors.New("its length is past the limit"))
	}
	if err := r.fill(int(size) + sha256.Size); err != nil {
		return nil, err
	}
	frame, sum := r.frame.Bytes()[:4+size], r.frame.Bytes()[4+size:]
	if r.sum.extend(frame); r.sum != checksum(sum) {
		return nil, r.damaged(errors.New("its checksum does not match"))
	}
	part, err := decodePart(frame[4:])
	if err == nil {
		err = r.add(part)
	}
	if err == nil && r.End != nil {
		if _, err = r.in.ReadByte(); errors.Is(err, io.EOF) {
			return part, nil
		} else if err != nil {
			return nil, unreadable(err)
		}
		err = errors.New("it is the last, but more data follows")
	}
	if err != nil {
		return nil, r.damaged(err)
	}
	return part, nil
}

func decodePart(compressed []byte) (*wire.BackupPart, error) {
	decoder, err := decompressor()
	if err != nil {
		return nil, err
	}
	encoded, err := decoder.DecodeAll(compressed, nil)
	if err != nil {
		return nil, err
	}
	part := &wire.BackupPart{}
	return part, part.UnmarshalVT(encoded)
}

// fill adds to the frame. Memory grows as data arrives, whatever a length claims.
func (r *Reader) fill(bytes int) error {
	switch _, err := io.CopyN(&r.frame, r.in, int64(bytes)); {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return problem.New(problem.InvalidBackup, "the backup is truncated or damaged: it stops after %d bytes, before its end", r.offset+int64(r.frame.Len()))
	default:
		return unreadable(err)
	}
}

func unreadable(err error) error {
	return problem.New(problem.Unavailable, "the backup could not be read: %v", err)
}

func (r *Reader) damaged(cause error) error {
	return problem.New(problem.InvalidBackup, "the backup is damaged, in the frame at byte %d: %v", r.offset, cause)
}
