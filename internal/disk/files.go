package disk

import (
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// SyncDir makes the names in a directory durable.
func SyncDir(files vfs.FS, path string) error {
	dir, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// MakeDir durably creates a directory and its parents, as far as they are missing.
func MakeDir(files vfs.FS, path string) error {
	parent := files.PathDir(path)
	if path == parent {
		return nil
	}
	if _, err := files.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeDir(files, parent); err != nil {
		return err
	}
	return errors.Join(files.MkdirAll(path, 0o700), SyncDir(files, parent))
}

// TemporarySuffix ends the name of a file that WriteFile has yet to finish.
const TemporarySuffix = ".tmp"

// WriteFile is atomic and durable.
func WriteFile(files vfs.FS, path string, data []byte) error {
	file, err := files.Create(path+TemporarySuffix, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := files.Rename(path+TemporarySuffix, path); err != nil {
		return err
	}
	return SyncDir(files, files.PathDir(path))
}

// maxFileBytes bounds what ReadFile reads.
const maxFileBytes = 1 << 20

// ReadFile reads a small file.
func ReadFile(files vfs.FS, path string) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return data, errors.Join(err, file.Close())
}
