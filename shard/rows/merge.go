package rows

import (
	"bytes"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Merge returns an encoded row with amendments made to it. An absent row is empty, before
// and after. The result depends only on what the row then holds, and making the latest
// amendments again changes nothing. It fails only if the row cannot be decoded.
type Merge func(row, amendments []byte) ([]byte, error)

// Merges has the Merge of each kind of row that is amended.
type Merges map[Kind]Merge

// amendedPrefix starts a value that holds amendments to whatever was stored before it.
// No whole row of a kind that is amended may start so.
const amendedPrefix = "\xff\xff\xff\xff"

// of returns the Merge for a key that leaves out the group. It is nil for rows that are never amended.
func (m Merges) of(key []byte) Merge {
	if len(key) < KindBytes {
		return nil
	}
	return m[Kind(key[1])]
}

// amends reports whether a value holds amendments, and not a whole row.
func (m Merge) amends(value []byte) bool {
	return m != nil && bytes.HasPrefix(value, []byte(amendedPrefix))
}

// combine returns the one value that stands for two of a key. It may be either of them.
func (m Merge) combine(older, newer []byte) []byte {
	switch {
	case !m.amends(newer):
		return newer
	case m.amends(older):
		return slices.Concat(older, newer[len(amendedPrefix):])
	}
	merged, err := m(older, newer[len(amendedPrefix):])
	if err != nil {
		return older // it stays damaged, for a verify to find and a repair to replace
	}
	return merged
}

// whole returns the row that a new value makes of the stored one.
func (s *Space) whole(key, value []byte) []byte {
	if merge := s.db.merges.of(key[groupBytes:]); merge.amends(value) {
		return merge.combine(s.Get(key), value)
	}
	return value
}

// Merger lets Pebble combine values as it reads and compacts.
func (m Merges) Merger() *pebble.Merger {
	return &pebble.Merger{Name: "tagshard.amendments", Merge: func(key, value []byte) (pebble.ValueMerger, error) {
		return &merging{m.of(key[groupBytes:]), bytes.Clone(value)}, nil
	}}
}

// merging owns its value. Pebble only lends the others.
type merging struct {
	Merge
	value []byte
}

func (m *merging) MergeNewer(newer []byte) error {
	m.value = m.combine(m.value, bytes.Clone(newer))
	return nil
}

func (m *merging) MergeOlder(older []byte) error {
	if m.value = m.combine(older, m.value); len(older) > 0 && len(m.value) > 0 && &m.value[0] == &older[0] {
		m.value = bytes.Clone(older)
	}
	return nil
}

func (m *merging) Finish(includesOldest bool) ([]byte, io.Closer, error) {
	if includesOldest {
		m.value = m.combine(nil, m.value)
	}
	return m.value, nil, nil
}
