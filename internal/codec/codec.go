// Package codec reads the varints and length-prefixed bytes that rows, tokens and
// cursors are made of. No input makes it panic.
package codec

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// ErrMalformed reports data that ends early or holds a bad varint.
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
func (r *Reader) Uvarint() uint64 {
	if r.More() && r.data[r.next] < 0x80 { // most numbers in a row are small
		r.next++
		return uint64(r.data[r.next-1])
	}
	value, size := binary.Uvarint(r.Rest())
	if size <= 0 {
		r.next, r.failed = len(r.data), true
		return 0
	}
	r.next += size
	return value
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(r.Uvarint()) }

// String reads what AppendBytes wrote.
func (r *Reader) String() string {
	value := r.Bytes()
	return unsafe.String(unsafe.SliceData(value), len(value))
}

func (r *Reader) take(size uint64) []byte {
	rest := r.Rest()
	if size > uint64(len(rest)) {
		r.next, r.failed = len(r.data), true
		return nil
	}
	r.next += int(size)
	return rest[:size:size]
}
