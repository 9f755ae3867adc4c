package disk

import (
	"errors"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// guardedFS is what Pebble is given. It seals logs, manifests and options, and notices a table that cannot be read.
type guardedFS struct {
	vfs.FS
	seals *seals
}

func (g guardedFS) Unwrap() vfs.FS { return g.FS }

// appendedTo reports whether Pebble syncs a file again and again as it grows.
func (g guardedFS) appendedTo(path string) bool {
	return strings.HasSuffix(path, ".log") || strings.HasPrefix(g.PathBase(path), "MANIFEST-")
}

func (g guardedFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !g.appendedTo(path) {
		return g.FS.Create(path, category)
	}
	if err := g.seals.remove(g.PathBase(path)); err != nil {
		return nil, err
	}
	file, err := g.FS.Create(path, category)
	if err != nil {
		return nil, err
	}
	// Pebble syncs a new manifest before its name, which would leave a seal of no file.
	if err := SyncDir(g.FS, g.PathDir(path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return g.sealed(file, path), nil
}

// ReuseForWrite is for logs, whose new name Pebble syncs before it writes.
func (g guardedFS) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := g.seals.remove(g.PathBase(old)); err != nil {
		return nil, err
	}
	file, err := g.FS.ReuseForWrite(old, path, category)
	if err != nil {
		return nil, err
	}
	return g.sealed(file, path), nil
}

func (g guardedFS) sealed(file vfs.File, path string) vfs.File {
	return &sealedFile{File: file, seals: g.seals, written: seal{name: g.PathBase(path)}}
}

// Rename seals the options, which Pebble writes and syncs under another name.
func (g guardedFS) Rename(old, path string) error {
	options := seal{name: g.PathBase(path)}
	if err := g.FS.Rename(old, path); err != nil || !strings.HasPrefix(options.name, "OPTIONS-") {
		return err
	}
	data, err := ReadFile(g.FS, path)
	if err = errors.Join(err, SyncDir(g.FS, g.PathDir(path))); err != nil {
		return err
	}
	options.extend(data)
	return g.seals.put(options)
}

func (g guardedFS) Remove(path string) error {
	if err := g.seals.remove(g.PathBase(path)); err != nil {
		return err
	}
	return g.FS.Remove(path)
}

func (g guardedFS) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := g.FS.Open(path, options...)
	if err != nil || !strings.HasSuffix(path, ".sst") {
		return file, err
	}
	return tableFile{file, path, g.seals.alarm}, nil
}

// sealedFile is written from start to end, by one goroutine at a time.
type sealedFile struct {
	vfs.File
	seals   *seals
	written seal
}

func (f *sealedFile) Write(data []byte) (int, error) {
	extended := f.written
	extended.extend(data) // first, since Write may change data
	n, err := f.File.Write(data)
	if err == nil {
		f.written = extended
	}
	return n, err
}

func (f *sealedFile) Sync() error     { return f.sealAfter(f.File.Sync()) }
func (f *sealedFile) SyncData() error { return f.sealAfter(f.File.SyncData()) }

func (f *sealedFile) sealAfter(syncErr error) error {
	if syncErr != nil {
		return syncErr
	}
	return f.seals.put(f.written)
}

// tableFile is a table that is being read. Pebble knows its size, so no read may fail.
type tableFile struct {
	vfs.File
	path  string
	alarm *Alarm
}

func (f tableFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if n < len(p) && errors.Is(err, io.EOF) {
		err = &DamageError{f.path, ErrTruncated}
	}
	if n < len(p) && err != nil {
		f.alarm.Raise(err)
	}
	return n, err
}
