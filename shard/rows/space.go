package rows

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tagshard/tagshard/internal/codec"
)

// Space is one replica's keys. The bare prefix is the key of the applied index.
type Space struct {
	// Lock is held exclusively to apply an entry, and shared to read a consistent view.
	Lock sync.RWMutex

	db      *DB
	span    pebble.KeyRange
	applied atomic.Uint64
	reload  func() // drops whatever is cached, after a restore
	// overlays returns what memory adds to a view.
	overlays func(*View) []overlay
}

// groupBytes is the length of the prefix that a space's keys share.
const groupBytes = 4

// Space returns the keys of a group.
func (db *DB) Space(group uint32) *Space {
	s := &Space{db: db, reload: func() {}, overlays: func(*View) []overlay { return nil }, span: pebble.KeyRange{
		Start: binary.BigEndian.AppendUint32(nil, group),
		End:   binary.BigEndian.AppendUint32(nil, group+1),
	}}
	s.loadApplied()
	return s
}

// Applied returns the index of the last log entry applied.
func (s *Space) Applied() uint64 { return s.applied.Load() }

func (s *Space) loadApplied() {
	applied, _ := binary.Uvarint(s.Get(s.span.Start))
	s.applied.Store(applied)
}

// Key returns a new buffer that holds the prefix of the space's keys.
func (s *Space) Key() []byte { return append(make([]byte, 0, 48), s.span.Start...) }

// Get returns a copy of the stored value, or nil.
func (s *Space) Get(key []byte) []byte { return get(s.db.pebble, key) }

func get(from pebble.Reader, key []byte) []byte {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	Must(err)
	value = append([]byte(nil), value...) // nil too for a row that amendments have emptied
	Must(closer.Close())
	return value
}

// Scan yields the stored rows from start up to end. The slices last for one step.
func (s *Space) Scan(start, end []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		rows, err := s.db.pebble.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
		Must(err)
		defer func() { Must(rows.Close()) }() // also if the caller finds a row unreadable
		for valid := rows.First(); valid; valid = rows.Next() {
			value, err := rows.ValueAndErr()
			Must(err)
			if !yield(rows.Key(), value) {
				break
			}
		}
	}
}

// Export streams the state that Pebble holds, as of one moment.
func (s *Space) Export(w io.Writer) error {
	var row []byte
	out := bufio.NewWriter(w)
	for key, value := range s.Scan(s.span.Start, s.span.End) {
		row = codec.AppendBytes(codec.AppendBytes(row[:0], key[len(s.span.Start):]), value)
		if _, err := out.Write(row); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Restore replaces the state with an exported one, atomically and durably.
func (s *Space) Restore(r io.Reader) error {
	tables := s.db.newIngestion()
	defer tables.discard()
	in := bufio.NewReader(r)
	var key, value bytes.Buffer
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			break
		}
		key.Reset()
		value.Reset()
		key.Write(s.span.Start)
		if err := errors.Join(readField(&key, in), readField(&value, in)); err != nil {
			return fmt.Errorf("reading a snapshot: %w", err)
		}
		if err := tables.add(key.Bytes(), value.Bytes()); err != nil {
			return err
		}
	}
	s.Lock.Lock()
	defer s.Lock.Unlock()
	if err := tables.commit(&s.span); err != nil {
		return err
	}
	s.loadApplied()
	s.reload()
	return nil
}

// Clear removes the whole state, durably.
func (s *Space) Clear() error { return s.Restore(bytes.NewReader(nil)) }

func readField(dst *bytes.Buffer, in *bufio.Reader) error {
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return err
	}
	_, err = io.CopyN(dst, in, int64(size))
	return err
}
