package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

// backupJSON is a backup's summary as the HTTP API has it.
type backupJSON struct {
	BeganAt    time.Time `json:"began_at"`
	Namespaces int64     `json:"namespaces"`
	Tags       int64     `json:"tags"`
	Items      int64     `json:"items"`
}

func describeBackup(s client.BackupSummary) string {
	return fmt.Sprintf("%s and %s in %s, as of %s",
		counted(s.Items, "item"), counted(s.Tags, "tag"), counted(s.Namespaces, "namespace"), s.BeganAt.Format(time.RFC3339))
}

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the whole cluster to a file, while it serves",
		Long: `Save every namespace, and the API keys, to a file; or to standard output if FILE is -.

The backup holds every write acknowledged before it began. The file is readable only
by you, and replaces an older one only once it is complete and on disk.`,
		Example: `  tagshard admin backup tags.backup
  tagshard admin backup - | gpg --symmetric > tags.backup.gpg`,
		Args: expect(1, 1, "one file, or - for standard output"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		// An interrupt must unwind, or it would leave a temporary file.
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		var summary client.BackupSummary
		take := func(w io.Writer) (err error) {
			progress := newProgress(out.stderr, "backing up", -1)
			defer progress.erase()
			summary, err = c.Backup(ctx, io.MultiWriter(w, progress))
			return err
		}
		if args[0] != "-" {
			if err := replaceFile(args[0], take); err != nil {
				return err
			}
			return out.outcome(backupJSON(summary), "Backed up %s.", describeBackup(summary))
		}
		if isTerminal(cmd.OutOrStdout()) {
			return errors.New("a backup is not text; name a file, or redirect the output")
		}
		if err := take(cmd.OutOrStdout()); err != nil {
			return err
		}
		out.note("Backed up %s.", describeBackup(summary))
		return nil
	})
}

// replaceFile gives path all that write writes, or leaves it as it was.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, or use - and redirect the output", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := vfs.Default.OpenDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an empty cluster",
		Long: `Load a backup into an initialized cluster, of any shape, that was never written to.

The whole file is checked before anything changes. So if FILE is -, or another pipe, its
data is first copied to a temporary file. The cluster serves no data until the restore is
complete. If it is interrupted, run it again with the same file.`,
		Example: `  tagshard admin restore tags.backup
  tagshard admin restore --dry-run tags.backup`,
		Args: expect(1, 1, "one file, or - for standard input"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only check the file; the cluster need not be empty")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		input, size, closeInput, err := openBackup(cmd, args[0])
		if err != nil {
			return err
		}
		defer closeInput()
		if *dryRun {
			progress := newProgress(out.stderr, "checking", size)
			summary, err := c.CheckBackup(cmd.Context(), io.TeeReader(input, progress))
			if progress.erase(); err != nil {
				return err
			}
			return out.outcome(backupJSON(summary), "The backup is sound. It holds %s.", describeBackup(summary))
		}
		progress := newProgress(out.stderr, "checking, then restoring", 2*size)
		summary, err := c.Restore(cmd.Context(), struct {
			io.Reader
			io.Seeker
		}{io.TeeReader(input, progress), input})
		if progress.erase(); err != nil {
			return err
		}
		return out.outcome(backupJSON(summary), "Restored %s.", describeBackup(summary))
	})
}

// openBackup returns a file that can be read twice.
func openBackup(cmd *cobra.Command, path string) (file *os.File, size int64, closeFile func(), err error) {
	pipe := cmd.InOrStdin()
	if path != "-" {
		named, err := os.Open(path)
		if err != nil {
			return nil, 0, nil, err
		}
		closeNamed := func() { _ = named.Close() }
		if info, err := named.Stat(); err == nil && info.Mode().IsRegular() {
			return named, info.Size(), closeNamed, nil
		}
		defer closeNamed()
		pipe = named
	}
	if file, err = os.CreateTemp("", "tagshard-restore-*"); err != nil {
		return nil, 0, nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can go, not even a kill leaves it behind
	closeFile = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	if size, err = io.Copy(file, pipe); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		closeFile()
		return nil, 0, nil, err
	}
	return file, size, closeFile, nil
}
