package rows

import (
	"bytes"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/place"
)

const testKeys = 2000

// fixture is a store with a table whose rows are changed in place, a packed one with the same rows, and the map that both should equal.
type fixture struct {
	*testing.T
	db     *DB
	store  *Store
	table  *Table[uint32, []byte]
	packed *Packed
	want   map[uint32]string
}

func packedKey(key uint32) PackedKey { return PackedKey{key, strings.Repeat("k", int(key%200))} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFixture(t *testing.T, disk vfs.FS, memoryBytes int64, transient bool) *fixture {
	db, err := Open(disk, "", memoryBytes, nil, slog.Default())
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	format := RawFormat(func(dst []byte, key uint32) []byte { return AppendKey(dst, place.Slot(key), Item, key) },
		func(key []byte) uint32 { return KeyNumber(key, 0) })
	format.Transient = transient
	f := &fixture{T: t, db: db, store: db.Store(1), want: map[uint32]string{}}
	f.table = NewTable(f.store, format)
	f.packed = NewPacked(f.store, Entry, func(key PackedKey) place.Slot { return place.Slot(key.Number) })
	return f
}

func (f *fixture) change(random *rand.Rand, entries int) {
	for range entries {
		key, letter := random.Uint32N(testKeys), byte('a'+random.IntN(8))
		f.store.Change(f.store.Applied()+1, nil, func() {
			f.table.Update(key, func(row *[]byte) {
				if *row = append(*row, letter); letter == 'a' {
					*row = (*row)[:0]
				}
				f.packed.Set(place.Slot(key), packedKey(key), *row)
			})
		})
		if f.want[key] += string(letter); letter == 'a' {
			delete(f.want, key)
		}
	}
}

func (f *fixture) expect(applied uint64, want map[uint32]string) {
	f.Helper()
	if got := f.store.Applied(); got != applied {
		f.Fatalf("applied index %d, want %d", got, applied)
	}
	for key := range uint32(testKeys) {
		if got := string(*f.table.Get(key)); got != want[key] {
			f.Fatalf("row %d is %q, want %q", key, got, want[key])
		}
		if got := string(f.packed.Get(place.Slot(key), packedKey(key))); got != want[key] {
			f.Fatalf("packed row %d is %q, want %q", key, got, want[key])
		}
	}
}

func TestCheckpointHoldsTheStateAsItBegan(t *testing.T) {
	t.Run("cached", func(t *testing.T) { testCheckpoints(t, false) })
	t.Run("transient", func(t *testing.T) { testCheckpoints(t, true) })
}

func testCheckpoints(t *testing.T, transient bool) {
	random, disk := rand.New(rand.NewPCG(1, 1)), vfs.NewCrashableMem()
	f := openFixture(t, disk, 64<<10, transient)
	for range 8 {
		f.change(random, 1500)
		applied, want := f.store.Applied(), maps.Clone(f.want)
		commit, committed := f.store.BeginCheckpoint(), make(chan error)
		f.change(random, 500)
		go func() { committed <- commit() }()
		f.change(random, 3000)
		check(t, <-committed)

		openFixture(t, disk.CrashClone(vfs.CrashCloneCfg{}), 1<<20, true).expect(applied, want)
		f.expect(f.store.Applied(), f.want)
	}
	check(t, f.store.BeginCheckpoint()())
	f.expect(f.store.Applied(), f.want)
	if budget := &f.db.budget; budget.dirty.Load() != 0 || budget.exceeded() || f.table.entries.count > testKeys/4 {
		t.Errorf("%d dirty and %d clean bytes in %d rows, under a limit of %d", budget.dirty.Load(), budget.clean.Load(), f.table.entries.count, budget.limit)
	}
	// Each slot may overshoot by the chunk that it is filling.
	if used := f.db.budget.packed.Load(); used > f.db.budget.packedLimit+place.Slots*3*minChunkBytes {
		t.Errorf("packed rows take %d bytes, under a limit of %d", used, f.db.budget.packedLimit)
	}
}

func TestRestoreReplacesEverythingDurably(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(2, 2)), vfs.NewCrashableMem()
	source, target := openFixture(t, vfs.NewMem(), 1<<20, true), openFixture(t, disk, 1<<20, true)
	source.change(random, 700)
	check(t, source.store.BeginCheckpoint()())
	var exported bytes.Buffer
	check(t, source.store.Export(&exported))

	target.change(random, 300)
	check(t, target.store.BeginCheckpoint()())
	target.change(random, 300)
	if target.store.Restore(bytes.NewReader(exported.Bytes()[:exported.Len()-1])) == nil {
		t.Error("restored a truncated export")
	}
	target.expect(600, target.want)
	check(t, target.store.Restore(&exported))
	target.expect(700, source.want)
	openFixture(t, disk.CrashClone(vfs.CrashCloneCfg{}), 1<<20, true).expect(700, source.want)
}

func TestAnEvictedSlotIsReadWholeAgainOnceItIsBusy(t *testing.T) {
	f := openFixture(t, vfs.NewMem(), 64<<20, true)
	set := func(key uint32, value string) {
		f.store.Change(f.store.Applied()+1, nil, func() { f.packed.Set(0, packedKey(key), []byte(value)) })
	}
	for key := range uint32(500) {
		set(key<<8, "old")
	}
	check(t, f.store.BeginCheckpoint()())
	for range 12 * evictSteps {
		f.packed.evictSome()
	}
	if f.packed.slots[0].rows != 0 {
		t.Fatal("an idle slot was not evicted")
	}
	set(0, "new")
	set(1<<8, "")
	for range reloadUses {
		f.packed.Get(0, packedKey(2<<8))
	}
	got := []string{string(f.packed.Get(0, packedKey(0))), string(f.packed.Get(0, packedKey(1<<8))), string(f.packed.Get(0, packedKey(3<<8)))}
	if !f.packed.slots[0].whole || !slices.Equal(got, []string{"new", "", "old"}) {
		t.Errorf("the slot is whole: %v, with the rows %q", f.packed.slots[0].whole, got)
	}
}
