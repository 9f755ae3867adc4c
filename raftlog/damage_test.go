package raftlog

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/disk/disktest"
)

func TestSpoolDamagedWhileItIsSentRaisesTheAlarm(t *testing.T) {
	t.Parallel()
	const exportBytes = 100_000
	for _, at := range []int{0, exportBytes - 1, exportBytes + checksumBytes - 1} {
		files := vfs.NewMem()
		store, err := OpenStore(files, "/raft", nil)
		must(t, err)
		spool, size, err := store.exportSpool(1, func(w io.Writer) error {
			_, err := w.Write(bytes.Repeat([]byte("x"), exportBytes))
			return err
		}, nil)
		must(t, err)
		path := disktest.Files(t, files, store.spoolDir)[0]
		disktest.Flip(t, files, path, 8*at)
		sent, _ := io.Copy(io.Discard, spool)
		if damage, ok := errors.AsType[*disk.DamageError](store.Alarm.Err()); sent >= size || !ok || damage.Path != path {
			t.Errorf("with byte %d damaged, %d of %d were sent, and the alarm is %v", at, sent, size, store.Alarm.Err())
		}
	}
}

func TestUnreadableStateStopsTheReplica(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	n.cluster.write(1)
	n.machine.onCommit.set(func() error { panic(disk.Unreadable{Cause: disk.ErrChecksum}) })
	n.machine.due.Store(true)
	wantError(t, receive(t, n.fatal), disk.ErrChecksum)
}
