package rows

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// View is a range of a space's rows as of one moment: what Pebble held, overlaid
// with the rows that had changed in memory. So it is the same on every replica,
// whenever each last checkpointed. Its keys leave out the group.
//
// Opening one copies no table's rows. A row that is about to change saves its
// encoding for the view, until the first read has gathered the rest. A view
// serves one goroutine, and needs no lock once it is open.
type View struct {
	prefix     []byte
	start, end []byte
	merges     Merges
	// An iterator, unlike a Pebble snapshot, keeps its rows through a Restore.
	stored   *pebble.Iterator
	overlays []overlay // until they are gathered into changed
	changed  []changedRow
	hidden   []pebble.KeyRange
}

// overlay is one table's changed rows in a view.
type overlay interface {
	// gather returns the rows by key. An empty one is deleted, and one may be amendments.
	gather() map[string][]byte
	// release stops following the table's changes.
	release()
}

type changedRow struct {
	key   string
	value []byte
}

// View opens a view of the keys from start up to end, neither of them empty. It
// needs the lock, at least shared.
func (s *Space) View(start, end []byte) *View {
	v := &View{prefix: s.span.Start, start: start, end: end, merges: s.db.merges}
	// Overlays first: a checkpoint lets its rows go only after Pebble has them.
	v.overlays = s.overlays(v)
	var err error
	v.stored, err = s.db.pebble.NewIter(&pebble.IterOptions{LowerBound: append(s.Key(), start...), UpperBound: append(s.Key(), end...)})
	Must(err)
	return v
}

// Hide leaves out the keys from start up to end.
func (v *View) Hide(start, end []byte) {
	v.hidden = append(v.hidden, pebble.KeyRange{Start: start, End: end})
}

// Close releases the view. The database cannot close before.
func (v *View) Close() {
	for _, o := range v.overlays {
		o.release()
	}
	Must(v.stored.Close())
}

func (v *View) covers(key []byte) bool { return within(key, v.start, v.end) }

// mayCover reports false if the view is of one slot, and leaves a kind out.
func (v *View) mayCover(kind Kind) bool {
	return len(v.start) < KindBytes || len(v.end) < KindBytes || v.start[0] != v.end[0] || Kind(v.start[1]) <= kind && kind <= Kind(v.end[1])
}

func within(key, start, end []byte) bool {
	return bytes.Compare(start, key) <= 0 && bytes.Compare(key, end) < 0
}

func (v *View) gather() {
	if len(v.overlays) == 0 {
		return
	}
	for _, o := range v.overlays {
		for key, value := range o.gather() {
			v.changed = append(v.changed, changedRow{key, value})
		}
	}
	v.overlays = nil
	slices.SortFunc(v.changed, func(a, b changedRow) int { return strings.Compare(a.key, b.key) })
}

// Rows yields the rows from start up to end, in order. The slices last for one
// step, and one loop must end before the next begins.
func (v *View) Rows(start, end []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range v.merged(start) {
			if bytes.Compare(key, end) >= 0 {
				return
			}
			hidden := slices.ContainsFunc(v.hidden, func(span pebble.KeyRange) bool { return within(key, span.Start, span.End) })
			if len(value) > 0 && !hidden && !yield(key, value) {
				return
			}
		}
	}
}

// merged yields the stored and the changed rows from start. It combines two with one key.
func (v *View) merged(start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		v.gather()
		next, _ := slices.BinarySearchFunc(v.changed, string(start), func(row changedRow, key string) int { return strings.Compare(row.key, key) })
		yieldChanged := func(stored []byte) bool {
			key, value := []byte(v.changed[next].key), v.changed[next].value
			next++
			return yield(key, v.merges.of(key).combine(stored, value))
		}
		for valid := v.stored.SeekGE(slices.Concat(v.prefix, start)); valid; valid = v.stored.Next() {
			key := v.stored.Key()[len(v.prefix):]
			for next < len(v.changed) && v.changed[next].key < string(key) {
				if !yieldChanged(nil) {
					return
				}
			}
			value, err := v.stored.ValueAndErr()
			Must(err)
			if changed := next < len(v.changed) && v.changed[next].key == string(key); changed && !yieldChanged(value) || !changed && !yield(key, value) {
				return
			}
		}
		Must(v.stored.Error())
		for next < len(v.changed) {
			if !yieldChanged(nil) {
				return
			}
		}
	}
}
