package node

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/event"
	"github.com/tagshard/tagshard/internal/wire"
)

// damageFile records damage that a running node found. Otherwise its supervisor would
// bring it back, to serve and lead until it next read the same block.
const damageFile = "DAMAGED"

// A checkpoint's write is larger than a log's, and holds up no request. It may hang so many times as long.
const stateTimeouts = 3

// Failed delivers an error if the node's disk fails, fills or is damaged. The process should then stop.
func (n *Node) Failed() <-chan error { return n.failed }

// fail reports the first cause, which is the one that matters.
func (n *Node) fail(err error) {
	n.failOnce.Do(func() {
		if damage, ok := errors.AsType[*disk.DamageError](err); ok {
			// The node stops all the same if the disk takes no more.
			_ = disk.WriteFile(n.config.FS, n.config.FS.PathJoin(n.config.Dir, damageFile), []byte(damage.Error()))
		}
		event.Offer(n.failed, n.explain(err))
	})
}

// failStorage stops every replica at once, since they share the disk. Close then leaves the files as they are.
func (n *Node) failStorage(err error) {
	n.logs.Alarm.Raise(cmp.Or(n.state.Alarm.Err(), err))
	n.fail(n.logs.Alarm.Err())
}

func (n *Node) watchStorage() {
	select {
	case <-n.state.Alarm.Raised():
	case <-n.logs.Alarm.Raised():
	case <-n.closed:
		return
	}
	n.failStorage(nil)
}

// watchedForStalls returns the file system for the state. The log watches its own writes.
func (n *Node) watchedForStalls() (vfs.FS, io.Closer) {
	timeout := stateTimeouts * n.config.DiskTimeout
	return vfs.WithDiskHealthChecks(n.config.FS, timeout, nil, func(slow vfs.DiskSlowInfo) {
		n.logs.Alarm.Raise(fmt.Errorf("a write to %s has hung for %v", slow.Path, timeout))
	})
}

// guarded wraps background work that reads rows, and cannot go on without them.
func (n *Node) guarded(work func()) func() {
	return func() {
		if err := disk.Catch(func() error { work(); return nil }); err != nil {
			n.failStorage(err)
		}
	}
}

// guard runs a request, unless the node's storage has failed.
func (n *Node) guard(request *wire.Request, answer func() error) error {
	if n.logs.Alarm.Err() != nil {
		return n.stoppedRefusal()
	}
	err := disk.Catch(answer)
	if _, ok := errors.AsType[disk.Unreadable](err); ok {
		return n.refuseUnreadable(err)
	}
	if n.state.Alarm.Err() != nil && request.GetCommand() == nil {
		return n.stoppedRefusal() // it may have read half of an entry
	}
	return err
}

// refuseUnreadable answers a request that could not read a row, so that another replica is asked.
// If a file is at fault the node stops. But a row that passes its file's checksum may be the
// same on every replica, and then they must stay up for a repair.
func (n *Node) refuseUnreadable(err error) error {
	if n.state.Alarm.Err() != nil || disk.Failed(err) {
		n.failStorage(err)
		return n.stoppedRefusal()
	}
	return wire.Refuse(wire.Refusal_UNAVAILABLE, "on node %s, %v. Run \"tagshard admin verify --repair\"", cluster.NameOf(n.id), err)
}

// checkUndamaged fails if the node stopped for damage when it last ran.
func checkUndamaged(files vfs.FS, dir string) error {
	path := files.PathJoin(dir, damageFile)
	found, err := disk.ReadFile(files, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or[error](err, &disk.DamageError{Path: dir, Cause: fmt.Errorf("%s records that %s", path, found)})
}

// explain returns the failure of storage that lies behind an error, if there is one, with advice.
func (n *Node) explain(err error) error {
	if err == nil {
		return nil
	}
	return advise(cmp.Or(n.logs.Alarm.Err(), n.state.Alarm.Err(), err), n.config.Dir, cluster.NameOf(n.id))
}

// advise adds the operator's next step to a failure of storage.
func advise(err error, dir, name string) error {
	rebuild := fmt.Sprintf("Move %s aside and start the node again: it is rebuilt from the other replicas", dir)
	if name == aloneName {
		rebuild = fmt.Sprintf("Move %s aside, start again, and load a backup with \"tagshard admin restore\"", dir)
	}
	if damage, ok := errors.AsType[*disk.DamageError](err); ok {
		return fmt.Errorf("%w. %s", damage, rebuild)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk of %s is full: %w. Free some space, and start the node again", dir, err)
	}
	if _, ok := errors.AsType[disk.Unreadable](err); ok && !disk.Failed(err) {
		return fmt.Errorf("in %s, %w. %s", dir, err, rebuild)
	}
	return err
}
