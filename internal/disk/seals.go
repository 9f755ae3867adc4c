package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	sealsFile = "SEALS"
	// A stored seal is a name, a length, the file's checksum and its own. It lies within one
	// sector, so a power loss leaves the old one or the new.
	nameBytes = 48
	sealBytes = nameBytes + 8 + 4 + 4
	// maxSeals is several times the logs that Pebble may hold: those of its memtables, and as many to reuse.
	maxSeals = 256
	// sealSyncDelay is how far a power loss may set a seal back. The end of a process sets none back.
	sealSyncDelay = time.Second
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal says what a file starts with. The zero seal is a free place.
type seal struct {
	name     string
	bytes    int64
	checksum uint32
}

func (s *seal) extend(data []byte) {
	s.bytes, s.checksum = s.bytes+int64(len(data)), crc32.Update(s.checksum, castagnoli, data)
}

func (s seal) appendTo(dst []byte) []byte {
	var name [nameBytes]byte
	copy(name[:], s.name)
	stored := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(append(dst, name[:]...), uint64(s.bytes)), s.checksum)
	return binary.BigEndian.AppendUint32(stored, crc32.Checksum(stored[len(dst):], castagnoli))
}

func decodeSeal(stored []byte) (s seal, ok bool) {
	s = seal{
		name:     string(bytes.TrimRight(stored[:nameBytes], "\x00")),
		bytes:    int64(binary.BigEndian.Uint64(stored[nameBytes:])),
		checksum: binary.BigEndian.Uint32(stored[nameBytes+8:]),
	}
	return s, bytes.Equal(s.appendTo(nil), stored)
}

func (s seal) check(files vfs.FS, dir string) error {
	path := files.PathJoin(dir, s.name)
	file, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &DamageError{path, ErrMissing}
	} else if err != nil {
		return err
	}
	digest := crc32.New(castagnoli)
	if _, err = io.CopyN(digest, file, s.bytes); errors.Is(err, io.EOF) {
		err = &DamageError{path, ErrTruncated}
	} else if err == nil && digest.Sum32() != s.checksum {
		err = &DamageError{path, ErrChecksum}
	}
	return errors.Join(err, file.Close())
}

// seals records, in one file, how much of each log and manifest of a directory has been synced,
// and its checksum. That tells a file that has lost what it promised from one that a crash cut short.
//
// A seal is written after its file's sync, and before that returns. So it is never ahead of the
// file, and covers all that was acknowledged. It is itself synced only later: doing so at once
// would double the time of every write, to cover damage that comes together with a power loss.
type seals struct {
	alarm *Alarm

	// The file is synced through a handle of its own, so that no seal waits for that.
	syncing sync.Mutex
	synced  vfs.File
	closed  bool

	mu      sync.Mutex
	file    vfs.File
	names   []string // by place in the file
	syncDue bool
	buffer  []byte
}

// openSeals checks every sealed file in dir.
func openSeals(files vfs.FS, dir string, alarm *Alarm) (*seals, error) {
	path := files.PathJoin(dir, sealsFile)
	stored, err := ReadFile(files, path)
	if errors.Is(err, fs.ErrNotExist) {
		stored = bytes.Repeat(seal{}.appendTo(nil), maxSeals)
		err = WriteFile(files, path, bytes.Clone(stored))
	}
	if err != nil {
		return nil, err
	}
	if len(stored) != maxSeals*sealBytes {
		return nil, &DamageError{path, ErrTruncated}
	}
	s := &seals{alarm: alarm}
	for encoded := range slices.Chunk(stored, sealBytes) {
		seal, ok := decodeSeal(encoded)
		if !ok {
			return nil, &DamageError{path, ErrChecksum}
		}
		if s.names = append(s.names, seal.name); seal.name != "" {
			if err := seal.check(files, dir); err != nil {
				return nil, err
			}
		}
	}
	if s.file, err = files.OpenReadWrite(path, vfs.WriteCategoryUnspecified); err != nil {
		return nil, err
	}
	if s.synced, err = files.OpenReadWrite(path, vfs.WriteCategoryUnspecified); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	return s, nil
}

// put stores a seal. The file's name and those bytes must be durable.
func (s *seals) put(sealed seal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := slices.Index(s.names, sealed.name)
	if place < 0 {
		if place = slices.Index(s.names, ""); place < 0 {
			return fmt.Errorf("sealing %s: there are %d sealed files already", sealed.name, maxSeals)
		}
	}
	if !s.syncDue {
		s.syncDue = true
		time.AfterFunc(sealSyncDelay, s.syncLate)
	}
	return s.write(place, sealed)
}

// write needs mu.
func (s *seals) write(place int, sealed seal) error {
	s.names[place], s.buffer = sealed.name, sealed.appendTo(s.buffer[:0])
	_, err := s.file.WriteAt(s.buffer, int64(place)*sealBytes)
	return err
}

// remove durably forgets a file, if it is sealed. Only then may the file go.
func (s *seals) remove(name string) error {
	s.mu.Lock()
	place := slices.Index(s.names, name)
	if place < 0 {
		s.mu.Unlock()
		return nil
	}
	err := s.write(place, seal{})
	s.mu.Unlock()
	return errors.Join(err, s.sync())
}

func (s *seals) syncLate() {
	s.mu.Lock()
	s.syncDue = false
	s.mu.Unlock()
	if err := s.sync(); err != nil {
		s.alarm.Raise(err)
	}
}

func (s *seals) sync() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.closed {
		return nil
	}
	return s.synced.SyncData()
}

func (s *seals) close() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.closed = true
	return errors.Join(s.synced.SyncData(), s.synced.Close(), s.file.Close())
}
