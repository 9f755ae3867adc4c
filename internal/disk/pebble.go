package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// DB is a Pebble database whose trouble raises an alarm. A read that meets damage fails
// after that, and a write that cannot be made never returns.
type DB struct {
	*pebble.DB
	seals *seals
}

// Open opens or creates the database in dir, with a logger and listeners of its own.
// Damage to a sealed file is found before Pebble starts, and deletes what it takes for leftovers.
func Open(dir string, options *pebble.Options, alarm *Alarm, log *slog.Logger) (*DB, error) {
	files, db := options.FS, &DB{}
	options = options.Clone()
	options.Logger = logger{log, alarm}
	options.EventListener = &pebble.EventListener{
		DataCorruption: func(info pebble.DataCorruptionInfo) { alarm.Raise(&DamageError{info.Path, ErrChecksum}) },
		BackgroundError: func(err error) {
			if Failed(err) || alarm.Err() != nil {
				alarm.Park(err)
			}
			log.Error("background work failed", "error", err)
		},
	}
	err := alarm.Unless(func() (err error) {
		if err := MakeDir(files, dir); err != nil {
			return err
		}
		if db.seals, err = openSeals(files, dir, alarm); err != nil {
			return err
		}
		options.FS = guardedFS{files, db.seals}
		if db.DB, err = pebble.Open(dir, options); err != nil {
			return errors.Join(blame(files, dir, err), db.seals.close())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return db, nil
}

var tableName = regexp.MustCompile(`\d+\.sst`)

// blame explains why Pebble did not open. It names tables of the wrong size only in its text, a line for each.
func blame(files vfs.FS, dir string, err error) error {
	if _, system := errors.AsType[syscall.Errno](err); system && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return &DamageError{files.PathJoin(dir, tableName.FindString(first)), errors.New(first)}
}

// CheckExists fails unless dir holds a database. Open would start an empty one.
func CheckExists(files vfs.FS, dir string) error {
	_, err := files.Stat(files.PathJoin(dir, sealsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &DamageError{files.PathJoin(dir, sealsFile), ErrMissing}
	}
	found, err := pebble.Peek(dir, files)
	if err == nil && !found.Exists {
		return &DamageError{dir, errors.New("the marker of its manifest is missing")}
	}
	return err
}

// Close closes the database, and syncs its seals.
func (db *DB) Close() error { return errors.Join(db.DB.Close(), db.seals.close()) }

// logger is a pebble.Logger.
type logger struct {
	log   *slog.Logger
	alarm *Alarm
}

// Infof logs at the debug level: Pebble's news is routine.
func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf keeps the cause, if it is among the arguments, so that a full disk can be told from a broken one.
func (l logger) Fatalf(format string, args ...any) {
	for _, arg := range args {
		if cause, ok := arg.(error); ok && Failed(cause) {
			l.alarm.Park(cause)
		}
	}
	l.alarm.Park(fmt.Errorf(format, args...))
}
