package rows

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/pace"
)

// pacedFS paces compactions as they write, since Pebble has no other place for it.
type pacedFS struct {
	vfs.FS
	db *DB
}

// urgentSublevels is how many checkpoints may wait in Pebble's first level before compactions run at full speed.
// Each is one more table that a read may have to try.
const urgentSublevels = 12

func (fs pacedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || category != "pebble-compaction" {
		return file, err
	}
	return &pacedFile{File: file, worker: fs.db.pacer.Begin(fs.urgency)}, nil
}

func (fs pacedFS) urgency() float64 {
	depth := float64(fs.db.sublevels.Load()) / urgentSublevels
	return depth * depth
}

func (fs pacedFS) Unwrap() vfs.FS { return fs.FS }

type pacedFile struct {
	vfs.File
	worker *pace.Worker
}

func (f *pacedFile) Write(data []byte) (int, error) {
	f.worker.Rest()
	return f.File.Write(data)
}

func (f *pacedFile) Close() error {
	f.worker.End()
	return f.File.Close()
}
