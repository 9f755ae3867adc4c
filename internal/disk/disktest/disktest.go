// Package disktest damages files and breaks disks, for tests.
package disktest

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Files lists, in order, the files below dir that are not empty.
func Files(t testing.TB, files vfs.FS, dir string) (paths []string) {
	t.Helper()
	names, err := files.List(dir)
	check(t, err)
	slices.Sort(names)
	for _, name := range names {
		path := files.PathJoin(dir, name)
		if info, err := files.Stat(path); err != nil {
			continue // a running node has removed it
		} else if info.IsDir() {
			paths = append(paths, Files(t, files, path)...)
		} else if info.Size() > 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// Read returns all of a file.
func Read(t testing.TB, files vfs.FS, path string) []byte {
	t.Helper()
	file, err := files.Open(path)
	check(t, err)
	data, err := io.ReadAll(file)
	check(t, errors.Join(err, file.Close()))
	return data
}

// Flip inverts a bit in place, so that those who have the file open see it.
func Flip(t testing.TB, files vfs.FS, path string, bit int) {
	t.Helper()
	file, err := files.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	check(t, err)
	var b [1]byte
	_, _ = file.ReadAt(b[:], int64(bit/8)) // a running node may have just removed the file
	b[0] ^= 1 << (bit % 8)
	_, err = file.WriteAt(b[:], int64(bit/8))
	check(t, errors.Join(err, file.Sync(), file.Close()))
}

// Truncate replaces a file with its first bytes.
func Truncate(t testing.TB, files vfs.FS, path string, bytes int) {
	t.Helper()
	data := Read(t, files, path)[:bytes]
	file, err := files.Create(path, vfs.WriteCategoryUnspecified)
	check(t, err)
	_, err = file.Write(data)
	check(t, errors.Join(err, file.Sync(), file.Close()))
}
