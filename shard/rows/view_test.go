package rows

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/wire"
)

// openView returns a view of some slots, and a check that it holds the rows of this moment.
func (f *fixture) openView() (expect func()) {
	const first, end = 40, 200
	f.store.Lock.RLock()
	defer f.store.Lock.RUnlock()
	view, want := f.store.View([]byte{first}, []byte{end}), maps.Clone(f.want)
	maps.DeleteFunc(want, func(key uint32, _ string) bool { return byte(key) < first || byte(key) >= end })
	return func() {
		f.Helper()
		defer view.Close()
		got := map[Kind]map[uint32]string{Item: {}, Entry: {}}
		var last []byte
		for key, value := range view.Rows([]byte{first}, []byte{end}) {
			if bytes.Compare(last, key) >= 0 {
				f.Errorf("key %x follows %x", key, last)
			}
			last, got[Kind(key[1])][KeyNumber(key, 0)] = bytes.Clone(key), string(value)
		}
		for kind, rows := range got {
			if !maps.Equal(rows, want) {
				f.Errorf("the view's %d %s are not the %d that there were", len(rows), kindNames[kind], len(want))
			}
		}
	}
}

func TestViewHoldsTheRowsAsItOpened(t *testing.T) {
	for _, transient := range []bool{false, true} {
		random, f := rand.New(rand.NewPCG(3, 3)), openFixture(t, vfs.NewMem(), 64<<10, transient)
		for range 5 {
			var views []func()
			step := func() {
				f.change(random, 300)
				views = append(views, f.openView())
			}
			step()
			commit, committed := f.store.BeginCheckpoint(), make(chan error)
			step()
			go func() { committed <- commit() }()
			for range 8 {
				step()
			}
			check(t, <-committed)
			step()
			f.change(random, 300)
			for _, expect := range views {
				expect()
			}
		}
		if len(f.table.overlays) > 0 {
			t.Error("closed views still follow the table")
		}
	}
}

func TestViewOutlivesARestore(t *testing.T) {
	random, f := rand.New(rand.NewPCG(4, 4)), openFixture(t, vfs.NewMem(), 1<<20, true)
	f.change(random, 500)
	check(t, f.store.BeginCheckpoint()())
	var exported bytes.Buffer
	check(t, f.store.Export(&exported))
	f.change(random, 500)
	check(t, f.store.BeginCheckpoint()())
	f.change(random, 500)
	expect := f.openView()
	check(t, f.store.Restore(&exported))
	f.change(random, 500)
	expect()
}

// The fixture fails if the database closes with a view open.
func TestFreezesAreBoundedAndReleased(t *testing.T) {
	f := openFixture(t, vfs.NewMem(), 1<<20, true)
	f.change(rand.New(rand.NewPCG(5, 5)), 100)
	freeze := func(ticket, index uint64) {
		f.store.Change(index, nil, func() { f.store.Freeze(index, &wire.Freeze{Ticket: ticket, LastSlot: 255}, nil) })
	}
	frozen := func(ticket, index uint64) bool {
		_, err := f.store.Checksums(t.Context(), &wire.Inspect_Checksums{Ticket: ticket, Index: index}, KindBytes, NameKey)
		return err == nil
	}
	if freeze(1, 1); len(f.table.overlays) > 0 || frozen(1, 1) {
		t.Error("a freeze that was not expected opened a view")
	}
	for ticket := range uint64(2 * maxTickets) {
		f.store.Expect(ticket)
		freeze(ticket, ticket)
		freeze(ticket, 99)
	}
	if open := len(f.table.overlays); open != maxTickets {
		t.Errorf("%d views are open, want %d", open, maxTickets)
	}
	f.store.Forget(maxTickets)
	if frozen(0, 0) || frozen(maxTickets, maxTickets) || frozen(maxTickets+1, 99) {
		t.Error("read a view that was pushed out, forgotten, or of another entry")
	}
	if !frozen(maxTickets+2, maxTickets+2) || frozen(maxTickets+2, maxTickets+2) {
		t.Error("a view must be read exactly once")
	}
}
