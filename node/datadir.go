package node

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/raftlog"
)

// formatVersion covers all that a data directory holds: keys, rows, log commands,
// the hashes that place rows, and the folding of tag names.
const formatVersion = 2

const (
	formatFile = "FORMAT"
	formatText = "tagshard data format %d\n"
	idFile     = "NODE"
	logDir     = "log"
	stateDir   = "state"
)

// strays are files that leave a directory as good as empty.
var strays = []string{"lost+found", ".DS_Store", ".gitkeep", formatFile + temporarySuffix}

// claimDir checks that dir holds data of this format, or marks it so if it is empty.
// It writes nothing to a directory that it refuses.
func claimDir(files vfs.FS, dir string) error {
	text, err := readFile(files, dir, formatFile)
	if errors.Is(err, fs.ErrNotExist) {
		return claimEmptyDir(files, dir)
	}
	if err != nil {
		return fmt.Errorf("reading the data directory: %w", err)
	}
	var version int
	if _, err := fmt.Sscanf(text, formatText, &version); err != nil || version < 1 {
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
	return errors.Join(writeFile(files, dir, formatFile, fmt.Sprintf(formatText, formatVersion)), raftlog.SyncDir(files, files.PathDir(dir)))
}

// claimID returns the id of the node that dir belongs to, which must have the given name.
// The id is new with the directory: a node that has lost its data has also lost its
// votes, and must not be taken for the replica that it was.
func claimID(files vfs.FS, dir, name string) (string, error) {
	id, err := readFile(files, dir, idFile)
	if errors.Is(err, fs.ErrNotExist) {
		id = fmt.Sprintf("%s/%08x\n", name, rand.Uint32())
		err = writeFile(files, dir, idFile, id)
	}
	if owner := cluster.NameOf(id); err == nil && owner != name {
		err = fmt.Errorf("%s holds the data of node %s, not %s. Start that node, or choose another --data", dir, owner, name)
	}
	return strings.TrimSpace(id), err
}

func readFile(files vfs.FS, dir, name string) (string, error) {
	file, err := files.Open(files.PathJoin(dir, name))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(text), errors.Join(err, file.Close())
}

const temporarySuffix = ".tmp"

// writeFile is atomic and durable.
func writeFile(files vfs.FS, dir, name, text string) error {
	path := files.PathJoin(dir, name)
	file, err := files.Create(path+temporarySuffix, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := files.Rename(path+temporarySuffix, path); err != nil {
		return err
	}
	return raftlog.SyncDir(files, dir)
}
