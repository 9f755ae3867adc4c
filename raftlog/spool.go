package raftlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk"
)

// A spool is a file that holds a snapshot on its way between two replicas: the
// machine's export, then a checksum of it. The sender needs one because Raft
// must know the size beforehand, the receiver to survive a crash in Restore.
const (
	checksumBytes    = 8
	spoolBufferBytes = 256 << 10
)

var errDamagedSnapshot = errors.New("the snapshot does not match its checksum")

func spoolPrefix(group uint32) string { return fmt.Sprintf("%d-", group) }

func (s *Store) spoolPath(name string) string { return s.fs.PathJoin(s.spoolDir, name) }

func (s *Store) createSpool(group uint32) (name string, file vfs.File, err error) {
	name = fmt.Sprint(spoolPrefix(group), s.spoolsCreated.Add(1))
	file, err = s.fs.Create(s.spoolPath(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return "", nil, err
	}
	// Syncing as it goes keeps one long flush from stalling the log's fsyncs.
	return name, vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20, NoSyncOnClose: true}), nil
}

// removeSpools deletes the group's spools, except the one named keep.
func (s *Store) removeSpools(group uint32, keep string) error {
	names, err := s.fs.List(s.spoolDir)
	for _, name := range names {
		if name != keep && strings.HasPrefix(name, spoolPrefix(group)) {
			err = errors.Join(err, s.fs.Remove(s.spoolPath(name)))
		}
	}
	return err
}

// exportSpool spools what export writes, and returns a reader of the whole file
// that deletes it when closed. It gives up once stop is closed.
func (s *Store) exportSpool(group uint32, export func(io.Writer) error, stop <-chan struct{}) (io.ReadCloser, int64, error) {
	name, file, err := s.createSpool(group)
	if err != nil {
		return nil, 0, err
	}
	remove := func() error { return s.fs.Remove(s.spoolPath(name)) }
	digest, written := xxhash.New(), newTally()
	spooled := io.MultiWriter(written, file)
	w := bufio.NewWriterSize(stoppableWriter{io.MultiWriter(digest, spooled), stop}, spoolBufferBytes)
	if err = export(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		_, err = spooled.Write(digest.Sum(nil))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, 0, errors.Join(err, remove())
	}
	file, _, err = s.openSpool(name)
	if err != nil {
		return nil, 0, errors.Join(err, remove())
	}
	sent := &checkedReader{file: file, path: s.spoolPath(name), alarm: s.Alarm, written: written, read: newTally()}
	return readCloser{sent, func() error { return errors.Join(file.Close(), remove()) }}, written.bytes, nil
}

func (s *Store) openSpool(name string) (vfs.File, int64, error) {
	file, err := s.fs.Open(s.spoolPath(name))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// openVerifiedSpool checks the whole file, then returns a reader of the export.
func (s *Store) openVerifiedSpool(name string) (io.ReadCloser, int64, error) {
	file, size, err := s.openSpool(name)
	if err != nil {
		return nil, 0, err
	}
	size -= checksumBytes
	if err := verifyChecksum(file, size); err != nil {
		if errors.Is(err, errDamagedSnapshot) {
			err = &disk.DamageError{Path: s.spoolPath(name), Cause: err}
		}
		return nil, 0, errors.Join(err, file.Close())
	}
	return readCloser{bufio.NewReaderSize(io.NewSectionReader(file, 0, size), spoolBufferBytes), file.Close}, size, nil
}

func verifyChecksum(r io.Reader, exportBytes int64) error {
	if exportBytes < 0 {
		return errDamagedSnapshot
	}
	digest := xxhash.New()
	if _, err := io.CopyN(digest, r, exportBytes); err != nil {
		return err
	}
	checksum := make([]byte, checksumBytes)
	if _, err := io.ReadFull(r, checksum); err != nil {
		return err
	}
	if !bytes.Equal(checksum, digest.Sum(nil)) {
		return errDamagedSnapshot
	}
	return nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

type stoppableWriter struct {
	w    io.Writer
	stop <-chan struct{}
}

func (w stoppableWriter) Write(p []byte) (int, error) {
	if isClosed(w.stop) {
		return 0, ErrClosed
	}
	return w.w.Write(p)
}
