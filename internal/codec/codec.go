// Package codec reads the varints and length-prefixed bytes that rows, tokens and
// cursors are made of. No input makes it panic.
package codec

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// ErrMalformed reports data that ends early.
var ErrMalformed = errors.New("malformed encoding")

// AppendBytes appends value, preceded by its length.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

// Reader consumes a byte slice. After the first failure every read returns zero,
// so a caller checks Err once. Results alias the slice, which must never change.
type Reader struct {
	data   []byte
	next   int
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// More reports whether any data is left.
func (r *Reader) More() bool { return r.next < len(r.data) }

// Rest returns the data that is left, without consuming it.
func (r *Reader) Rest() []byte { return r.data[r.next:] }

// Err returns ErrMalformed if a read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Uvarint reads what binary.AppendUvarint wrote.
// It is short enough to be inlined, which binary.Uvarint is not, and drops any bits past the 64th.
func (r *Reader) Uvarint() (value uint64) {
	for shift := 0; r.next < len(r.data); shift += 7 {
		b := r.data[r.next]
		r.next++
		if value |= uint64(b&0x7f) << uint(shift); b < 0x80 {
			return value
		}
	}
	r.failed = true
	return 0
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.next >= len(r.data) {
		r.failed = true
		return 0
	}
	r.next++
	return r.data[r.next-1]
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(r.Uvarint()) }

// String reads what AppendBytes wrote.
func (r *Reader) String() string {
	value := r.Bytes()
	return unsafe.String(unsafe.SliceData(value), len(value))
}

func (r *Reader) take(size uint64) []byte {
	rest := r.data[r.next:]
	if size > uint64(len(rest)) {
		r.next, r.failed = len(r.data), true
		return nil
	}
	r.next += int(size)
	return rest[:size:size]
}
