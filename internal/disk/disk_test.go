package disk

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk/disktest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(files vfs.FS, dir string, alarm *Alarm) (*DB, error) {
	options := &pebble.Options{FS: files, FormatMajorVersion: pebble.FormatTableFormatV6, MemTableSize: 64 << 10, MaxManifestFileSize: 200}
	return Open(dir, options, alarm, slog.New(slog.DiscardHandler))
}

func row(i int) (key, value []byte) {
	key = fmt.Appendf(nil, "%06d", i)
	return key, bytes.Repeat(key, 50)
}

func write(t testing.TB, db *DB, from, to int) {
	for i := from; i < to; i++ {
		key, value := row(i)
		must(t, db.Set(key, value, pebble.Sync))
	}
}

// readBack returns what the database reports, and fails the test if it silently lacks one of the first rows.
func readBack(t testing.TB, files vfs.FS, dir string, rows int) error {
	t.Helper()
	alarm := NewAlarm()
	db, err := open(files, dir, alarm)
	if err != nil {
		return err
	}
	for i := range rows {
		key, want := row(i)
		got, closer, err := db.Get(key)
		if alarm.Err() != nil {
			return alarm.Err()
		}
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("with no alarm, row %d is %q: %v", i, got, err)
		}
		must(t, closer.Close())
	}
	return alarm.Unless(db.Close)
}

func everything(files *vfs.MemFS) *vfs.MemFS {
	return files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
}

func TestDamageIsNamedOrHarmless(t *testing.T) {
	const rows = 300
	files := vfs.NewCrashableMem()
	db, err := open(files, "db", NewAlarm())
	must(t, err)
	write(t, db, 0, rows-20)
	must(t, db.Flush())
	write(t, db, rows-20, rows)
	must(t, db.Close())
	random := rand.New(rand.NewPCG(1, 1))
	for _, path := range disktest.Files(t, files, "db") {
		size, found := len(disktest.Read(t, files, path)), 0
		for trial := range 24 {
			damaged := everything(files)
			switch {
			case trial == 0:
				disktest.Truncate(t, damaged, path, 0)
			case trial == 1:
				disktest.Truncate(t, damaged, path, size-1)
			case trial < 8:
				disktest.Truncate(t, damaged, path, random.IntN(size))
			default:
				disktest.Flip(t, damaged, path, random.IntN(8*size))
			}
			err := readBack(t, damaged, "db", rows)
			if damage, ok := errors.AsType[*DamageError](err); ok && damage.Path == path {
				found++
			} else if err != nil {
				t.Errorf("trial %d on %s gave %v", trial, path, err)
			}
		}
		if t.Logf("%s: %d of 24 found", path, found); found == 0 {
			t.Errorf("no damage to %s was found", path)
		}
	}
}

func TestTableCutShortWhileOpenRaisesTheAlarm(t *testing.T) {
	dir, alarm := t.TempDir(), NewAlarm()
	db, err := open(vfs.Default, dir, alarm)
	must(t, err)
	write(t, db, 0, 20)
	must(t, db.Flush())
	tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	must(t, errors.Join(err, os.Truncate(tables[0], 10)))
	key, _ := row(19)
	if _, _, err := db.Get(key); err == nil || alarm.Err() == nil || !strings.HasPrefix(alarm.Err().Error(), tables[0]+" is damaged") {
		t.Errorf("the read gave %v, and the alarm %v", err, alarm.Err())
	}
}

// Logs are reused and manifests replaced many times over, while power fails at any moment.
func TestPowerLossIsNotTakenForDamage(t *testing.T) {
	random, files := rand.New(rand.NewPCG(2, 2)), vfs.NewCrashableMem()
	db, err := open(files, "db", NewAlarm())
	must(t, err)
	for rows := 0; rows < 1500; {
		more := rows + 1 + random.IntN(30)
		write(t, db, rows, more)
		rows = more
		written := make(chan error)
		go func() { written <- errors.Join(db.Set([]byte("other"), nil, pebble.Sync), db.Flush()) }()
		for range 2 {
			must(t, readBack(t, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random}), "db", min(rows, 100)))
		}
		must(t, <-written)
	}
	must(t, db.Close())
}

func TestCatchLetsOtherPanicsThrough(t *testing.T) {
	if err := Catch(func() error { panic(Unreadable{ErrChecksum}) }); !errors.Is(err, ErrChecksum) {
		t.Errorf("caught %v", err)
	}
	defer func() {
		if recover() != "bug" {
			t.Error("the panic was lost")
		}
	}()
	_ = Catch(func() error { panic("bug") })
}

func FuzzSeal(f *testing.F) {
	f.Add(seal{"000002.log", 77, 5}.appendTo(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		files := vfs.NewMem()
		free := bytes.Repeat(seal{}.appendTo(nil), maxSeals)
		changed := !bytes.HasPrefix(free, stored[:min(len(stored), len(free))])
		copy(free, stored)
		must(t, WriteFile(files, sealsFile, free))
		// No file exists, so any seal that is not free must be refused.
		if _, err := openSeals(files, "", NewAlarm()); changed == (err == nil) {
			t.Errorf("got %v", err)
		}
	})
}
