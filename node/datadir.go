package node

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/raftlog"
)

// formatVersion covers all that a data directory holds: keys, rows, log commands,
// the hashes that place rows, and the folding of tag names.
const formatVersion = 3

const (
	formatFile = "FORMAT"
	formatText = "tagshard data format %d\n"
	idFile     = "NODE"
	logDir     = "log"
	stateDir   = "state"
)

// strays are files that leave a directory as good as empty.
var strays = []string{"lost+found", ".DS_Store", ".gitkeep", formatFile + disk.TemporarySuffix}

// claimDir checks that dir holds data of this format, or marks it so if it is empty.
// It writes nothing to a directory that it refuses.
func claimDir(files vfs.FS, dir string) error {
	path := files.PathJoin(dir, formatFile)
	text, err := disk.ReadFile(files, path)
	if errors.Is(err, fs.ErrNotExist) {
		return claimEmptyDir(files, dir)
	}
	if err != nil {
		return fmt.Errorf("reading the data directory: %w", err)
	}
	// An identity whose checksum holds was written in this format, whatever the file says.
	if _, err := readFile(files, dir, idFile); err == nil && string(text) != fmt.Sprintf(formatText, formatVersion) {
		return &disk.DamageError{Path: path, Cause: fmt.Errorf("it does not name format %d, which the other files have", formatVersion)}
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatText, &version); err != nil || version < 1 {
		return fmt.Errorf("%s is not a tagshard data directory: its %s file is not ours. Choose another with --data", dir, formatFile)
	}
	if version < formatVersion {
		return fmt.Errorf("%s has data format %d, which no release has had. Run \"tagshard admin backup\" with the build that wrote it, and restore that into an empty directory", dir, version)
	}
	if version > formatVersion {
		return fmt.Errorf("%s has data format %d, and this tagshard reads up to format %d. Run a newer tagshard", dir, version, formatVersion)
	}
	return nil
}

func claimEmptyDir(files vfs.FS, dir string) error {
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("creating the data directory: %w", err)
	}
	names, err := files.List(dir)
	if err != nil {
		return fmt.Errorf("reading the data directory: %w", err)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(strays, name) }); i >= 0 {
		return fmt.Errorf("%s is not a tagshard data directory: it holds %q and no %s file. Choose an empty one with --data", dir, names[i], formatFile)
	}
	return errors.Join(disk.WriteFile(files, files.PathJoin(dir, formatFile), fmt.Appendf(nil, formatText, formatVersion)), disk.SyncDir(files, files.PathDir(dir)))
}

// checkComplete fails if a node that has been in a cluster lacks a part of its data. It would
// start that afresh, and then vote as the same replica with no memory of what it had promised.
func checkComplete(files vfs.FS, dir string) error {
	if _, err := files.Stat(files.PathJoin(dir, layoutFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := files.Stat(files.PathJoin(dir, idFile)); errors.Is(err, fs.ErrNotExist) {
		return &disk.DamageError{Path: files.PathJoin(dir, idFile), Cause: disk.ErrMissing}
	}
	return cmp.Or(raftlog.CheckStoreExists(files, files.PathJoin(dir, logDir)), disk.CheckExists(files, files.PathJoin(dir, stateDir)))
}

// claimID returns the id of the node that dir belongs to, which must have the given name.
// The id is new with the directory: a node that has lost its data has also lost its
// votes, and must not be taken for the replica that it was.
func claimID(files vfs.FS, dir, name string) (string, error) {
	id, err := readFile(files, dir, idFile)
	if errors.Is(err, fs.ErrNotExist) {
		id = fmt.Sprintf("%s/%08x", name, rand.Uint32())
		err = writeFile(files, dir, idFile, id)
	}
	if owner := cluster.NameOf(id); err == nil && owner != name {
		err = fmt.Errorf("%s holds the data of node %s, not %s. Start that node, or choose another --data", dir, owner, name)
	}
	return id, err
}

// trailer is the line that ends each of the node's own files. Its checksum also covers the format.
func trailer(text string) string {
	return fmt.Sprintf("\n%08x\n", crc32.ChecksumIEEE(fmt.Appendf(nil, formatText+"%s", formatVersion, text)))
}

func readFile(files vfs.FS, dir, name string) (string, error) {
	path := files.PathJoin(dir, name)
	data, err := disk.ReadFile(files, path)
	if err != nil {
		return "", err
	}
	text := string(data[:max(0, len(data)-len(trailer("")))])
	if string(data) != text+trailer(text) {
		return "", &disk.DamageError{Path: path, Cause: disk.ErrChecksum}
	}
	return text, nil
}

func writeFile(files vfs.FS, dir, name, text string) error {
	return disk.WriteFile(files, files.PathJoin(dir, name), []byte(text+trailer(text)))
}
