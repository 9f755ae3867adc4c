// Package disk opens a node's Pebble databases so that trouble with their files is never
// silent: damage, a failed write and a full disk each raise an Alarm that names the file.
//
// Tables carry checksums, which Pebble checks as it reads. But it takes a write-ahead log or
// a manifest that ends early for one that a crash cut short. So those are sealed: see seals.
package disk

import (
	"errors"
	"fmt"
	"syscall"
)

// DamageError says that a file does not hold what was written to it.
type DamageError struct {
	Path  string
	Cause error
}

func (e *DamageError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.Path, e.Cause) }
func (e *DamageError) Unwrap() error { return e.Cause }

// The usual causes of a DamageError.
var (
	ErrChecksum  = errors.New("it does not match its checksum")
	ErrTruncated = errors.New("its end is missing")
	ErrMissing   = errors.New("it is missing")
)

// Failed reports whether the operating system gave the error, and is not just short of descriptors.
func Failed(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && !errno.Temporary()
}

// Unreadable is the panic of code that cannot go on without a stored row, and cannot read or decode it.
type Unreadable struct{ Cause error }

func (u Unreadable) Error() string { return "a stored row is unreadable: " + u.Cause.Error() }
func (u Unreadable) Unwrap() error { return u.Cause }

// Catch runs work, and returns its error or its Unreadable. Any other panic goes on.
func Catch(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case Unreadable:
			err = cause
		default:
			panic(cause)
		}
	}()
	return work()
}
