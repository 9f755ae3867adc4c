package blocklist

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// Files is the list that some files hold now. A nil Files blocks nothing.
type Files struct {
	paths   []string
	logger  *slog.Logger
	current atomic.Pointer[List]
	stamp   string   // of the files, before they were last read
	empty   []string // the files that had no bytes when the list was loaded
}

// Open reads the files.
func Open(paths []string, logger *slog.Logger) (*Files, error) {
	f := &Files{paths: paths, logger: logger}
	f.stamp = f.takeStamp()
	return f, f.load()
}

// Current returns the list.
func (f *Files) Current() *List {
	if f == nil {
		return nil
	}
	return f.current.Load()
}

// Refresh reads the files again if any has changed. If that fails, the old list stays. Calls must not overlap.
func (f *Files) Refresh() {
	if stamp := f.takeStamp(); stamp != f.stamp {
		f.stamp = stamp
		if err := f.load(); err != nil {
			f.logger.Error("kept the old blocklist", "error", err)
		}
	}
}

func (f *Files) load() error {
	list, skips, err := Load(f.paths)
	if err != nil {
		return err
	}
	// A failed download leaves a file with no bytes, which must not unblock what it listed.
	empty := slices.DeleteFunc(slices.Clone(f.paths), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	for _, path := range empty {
		if f.Current() != nil && !slices.Contains(f.empty, path) {
			return fmt.Errorf("%s has become empty; to clear a list, leave a comment line in it", path)
		}
		f.logger.Warn("a blocklist is empty", "file", path)
	}
	f.empty = empty
	for _, skipped := range skips {
		f.logger.Warn("skipped lines of a blocklist", "detail", skipped.String())
	}
	list.version = f.Current().Version() + 1
	f.current.Store(list)
	f.logger.Info("loaded the blocklist", "entries", list.Len())
	return nil
}

func (f *Files) takeStamp() string {
	var stamp strings.Builder
	for _, path := range f.paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(&stamp, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
		stamp.WriteByte('\n')
	}
	return stamp.String()
}
