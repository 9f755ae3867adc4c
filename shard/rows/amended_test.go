package rows

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/place"
	"github.com/tagshard/tagshard/internal/wire"
)

// board is a row of cells. An amendment is a position and what goes there. A board of zeros is absent.
type board [4]byte

const boards = 300

func (b *board) amend(amendments []byte) {
	for ; len(amendments) > 0; amendments = amendments[2:] {
		b[amendments[0]] = amendments[1]
	}
}

func (b *board) encoded() []byte {
	if *b == (board{}) {
		return nil
	}
	return bytes.Clone(b[:])
}

func decodeBoard(data []byte) (b board, err error) {
	if copy(b[:], data); len(data) != 0 && len(data) != len(b) {
		err = errors.New("not a board")
	}
	return b, err
}

func boardKey(dst []byte, key uint32) []byte { return AppendKey(dst, place.Slot(key%3), CardPage, key) }

type boardFixture struct {
	*testing.T
	store *Store
	table *Amended[uint32, board]
	want  map[uint32]board
}

func openBoards(t *testing.T, disk vfs.FS) *boardFixture {
	db, err := Open(disk, "", 32<<10, Merges{CardPage: func(row, amendments []byte) ([]byte, error) {
		b, err := decodeBoard(row)
		b.amend(amendments)
		return b.encoded(), err
	}}, slog.Default())
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	f := &boardFixture{T: t, store: db.Store(1), want: map[uint32]board{}}
	f.table = NewAmended(f.store, Format[uint32, board]{
		AppendKey: boardKey, ParseKey: func(key []byte) uint32 { return KeyNumber(key, 0) },
		Decode: decodeBoard, Bytes: func(*board) int { return 0 },
	}, (*board).amend)
	return f
}

// change also reads rows, so that some are in memory as they are amended.
func (f *boardFixture) change(random *rand.Rand, entries int) {
	for range entries {
		key := random.Uint32N(boards)
		want, amendments := f.want[key], []byte(nil)
		for range []int{1, 1, 2, mergedBytes}[random.IntN(4)] {
			amendments = append(amendments, byte(random.IntN(len(want))), byte(random.IntN(2)*random.IntN(9)))
		}
		want.amend(amendments)
		f.store.Change(f.store.Applied()+1, nil, func() {
			if random.IntN(10) == 0 {
				f.table.Replace(key, want.encoded())
			} else {
				f.table.Amend(key, amendments)
			}
		})
		f.want[key] = want
		if other := random.Uint32N(3 * boards); other < boards && *f.table.Get(other) != f.want[other] {
			f.Fatalf("row %d is %v, want %v", other, *f.table.Get(other), f.want[other])
		}
	}
}

func (f *boardFixture) view() *View { return f.store.View([]byte{0}, []byte{0xff}) }

func (f *boardFixture) expect(view *View, want map[uint32]board) {
	f.Helper()
	defer view.Close()
	want, got := maps.Clone(want), map[uint32]board{}
	maps.DeleteFunc(want, func(_ uint32, b board) bool { return b == board{} })
	for key, value := range view.Rows(view.start, view.end) {
		b, err := decodeBoard(value)
		check(f.T, err)
		got[KeyNumber(key, 0)] = b
	}
	if !maps.Equal(got, want) {
		f.Fatalf("the view has %v, want %v", got, want)
	}
}

func TestAmendedRowsMatchAMapThroughCheckpointsAndCompactions(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(3, 3)), vfs.NewCrashableMem()
	f := openBoards(t, disk)
	for round := range 12 {
		f.change(random, 300)
		durable, commit, committed := maps.Clone(f.want), f.store.BeginCheckpoint(), make(chan error)
		f.change(random, 200)
		seen, view := maps.Clone(f.want), f.view()
		go func() { committed <- commit() }()
		f.change(random, 400)
		check(t, <-committed)
		if round%4 == 3 {
			check(t, f.store.db.pebble.Compact(context.Background(), f.store.span.Start, f.store.span.End, false))
		}
		f.expect(view, seen)
		f.expect(f.view(), f.want)
		restarted := openBoards(t, disk.CrashClone(vfs.CrashCloneCfg{}))
		restarted.expect(restarted.view(), durable)

		var exported bytes.Buffer
		check(t, f.store.Export(&exported))
		check(t, restarted.store.Restore(&exported))
		restarted.expect(restarted.view(), durable)
	}
	check(t, f.store.BeginCheckpoint()())
	if budget := &f.store.db.budget; budget.dirty.Load() != 0 || budget.exceeded() {
		t.Errorf("%d dirty and %d clean bytes, under a limit of %d", budget.dirty.Load(), budget.clean.Load(), budget.limit)
	}
}

func TestAJournalCarriesAmendedRowsWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	source, target := openBoards(t, vfs.NewMem()), openBoards(t, vfs.NewMem())
	journal := source.store.StartJournal(place.SetOf([]byte{0, 1, 2}))
	for range 3 {
		source.change(random, 200)
		check(t, source.store.BeginCheckpoint()())
		source.change(random, 200)
		changed, _ := journal.Take(1 << 20)
		check(t, target.store.Install(changed))
		target.expect(target.view(), source.want)
	}
	if target.store.Install([]*wire.Row{{Key: boardKey(nil, 1), Value: []byte(amendedPrefix + "\x00\x01")}}) == nil {
		t.Error("amendments were installed as a row")
	}
}

func TestADamagedRowStaysDamagedUntilItIsReplaced(t *testing.T) {
	f := openBoards(t, vfs.NewMem())
	check(t, f.store.db.pebble.Set(boardKey(f.store.Key(), 1), []byte("damaged"), pebble.NoSync))
	for range 2 {
		f.table.Amend(1, []byte{0, 7})
		check(t, f.store.BeginCheckpoint()())
		if got := f.table.readAmended(1); string(got) != "damaged" {
			t.Fatalf("the row is %q", got)
		}
	}
	f.table.Replace(1, []byte{1, 2, 3, 4})
	f.table.Amend(1, []byte{0, 7})
	f.expect(f.view(), map[uint32]board{1: {7, 2, 3, 4}})
}

func TestIndexMatchesAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	x, want := index[uint32, int]{hash: func(key uint32) uint64 { return uint64(key % 97) }}, map[uint32]*entry[uint32, int]{}
	x.clear()
	for range 20000 {
		key := random.Uint32N(400)
		switch e := x.find(key); {
		case e != want[key]:
			t.Fatalf("key %d has the entry %p, want %p", key, e, want[key])
		case e == nil:
			want[key] = &entry[uint32, int]{key: key}
			x.add(want[key])
		default:
			x.remove(e)
			delete(want, key)
		}
	}
}
