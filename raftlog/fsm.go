package raftlog

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/tagshard/tagshard/internal/disk"
	"github.com/tagshard/tagshard/internal/event"
)

// fsm adapts a StateMachine to Raft and enforces the order of its calls. Unless
// noted, methods run on Raft's FSM goroutine, or while there is none.
type fsm struct {
	machine            StateMachine
	log                *groupLog
	checkpointLogBytes int64
	fail               func(error)

	// applied is the machine's index. processed also counts the entries that the
	// machine never sees. Raft's AppliedIndex will not do: it means "queued".
	applied, processed atomic.Uint64
	advanced           event.Signal
	checkpointWanted   chan struct{}
	lullAt             atomic.Uint64 // the last index that stayed the newest for a whole tick

	// broken means that the machine must be neither changed nor checkpointed.
	broken         atomic.Bool
	lastCheckpoint *checkpoint
	restoreMu      sync.RWMutex // keeps Export and Restore apart
}

// Apply implements raft.FSM. It returns the commands' results.
func (f *fsm) Apply(entry *raft.Log) any {
	if f.broken.Load() {
		return nil
	}
	if len(entry.Data) == 0 || entry.Index <= f.applied.Load() {
		f.advance(entry.Index)
		return nil
	}
	commands, err := unpackCommands(entry.Data)
	if err != nil {
		f.abort(fmt.Errorf("apply entry %d: %w", entry.Index, err))
		return nil
	}
	var results []any
	if err := disk.Catch(func() error { results = f.machine.Apply(entry.Index, commands); return nil }); err != nil {
		f.abort(fmt.Errorf("apply entry %d: %w", entry.Index, err))
		return nil
	}
	if len(results) != len(commands) {
		f.abort(fmt.Errorf("apply entry %d: %d results for %d commands", entry.Index, len(results), len(commands)))
		return nil
	}
	f.applied.Store(entry.Index)
	f.advance(entry.Index)
	f.askForCheckpointIfDue()
	return results
}

// StoreConfiguration implements raft.ConfigurationStore.
func (f *fsm) StoreConfiguration(index uint64, _ raft.Configuration) { f.advance(index) }

func (f *fsm) advance(index uint64) {
	f.processed.Store(index)
	f.advanced.Notify()
}

func (f *fsm) abort(err error) {
	f.broken.Store(true)
	f.fail(err)
}

// lullLogBytes is enough log for a checkpoint in a lull, which delays no write and shortens a restart.
const lullLogBytes = 4 << 20

// checkpointDue may be called from any goroutine.
func (f *fsm) checkpointDue() bool {
	logBytes := f.log.bytesSinceSnapshot()
	return f.machine.CheckpointDue() || logBytes > f.checkpointLogBytes ||
		logBytes > lullLogBytes && f.lullAt.Load() == f.processed.Load()
}

// askForCheckpointIfDue may be called from any goroutine.
func (f *fsm) askForCheckpointIfDue() {
	if f.checkpointDue() {
		event.Offer(f.checkpointWanted, struct{}{})
	}
}

// checkpoint is a raft.FSMSnapshot: a commit of the machine, perhaps running.
type checkpoint struct {
	applied uint64
	done    chan struct{}
	err     error
}

func (c *checkpoint) wait() error {
	<-c.done
	return c.err
}

// Persist returns once the state is durable: Raft truncates the log next.
func (c *checkpoint) Persist(sink raft.SnapshotSink) error {
	if err := c.wait(); err != nil {
		return err
	}
	sink.(*snapshotSink).setCheckpoint(c.applied)
	return nil
}

func (c *checkpoint) Release() { <-c.done }

// Snapshot implements raft.FSM. The commit starts here rather than in Persist,
// which Raft may never call, or call only after a Restore that must wait for it.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if err := f.settle(); err != nil {
		return nil, err
	}
	commit := f.machine.BeginCheckpoint()
	c := &checkpoint{applied: f.applied.Load(), done: make(chan struct{})}
	f.lastCheckpoint = c
	go func() {
		defer close(c.done)
		if err := disk.Catch(commit); err != nil {
			c.err = fmt.Errorf("checkpoint: %w", err)
			f.abort(c.err)
		}
	}()
	return c, nil
}

// settle waits for a running checkpoint, and fails if the machine is broken.
func (f *fsm) settle() error {
	if f.lastCheckpoint != nil {
		if err := f.lastCheckpoint.wait(); err != nil {
			return err
		}
	}
	if f.broken.Load() {
		return ErrClosed
	}
	return nil
}

// makeDurable checkpoints whatever has been applied since the last checkpoint.
func (f *fsm) makeDurable() error {
	if f.lastCheckpoint == nil || f.lastCheckpoint.applied != f.applied.Load() {
		if _, err := f.Snapshot(); err != nil {
			return err
		}
	}
	return f.settle()
}

// export may be called from any goroutine.
func (f *fsm) export(w io.Writer) error {
	f.restoreMu.RLock()
	defer f.restoreMu.RUnlock()
	var writeErr error
	if err := disk.Catch(func() error { writeErr = f.machine.Export(w); return nil }); err != nil {
		f.abort(fmt.Errorf("export a snapshot: %w", err))
		return err
	}
	return writeErr
}

// Restore implements raft.FSM, for the received snapshot that is now the latest.
func (f *fsm) Restore(data io.ReadCloser) error {
	err := f.restore(data)
	if err != nil {
		f.abort(fmt.Errorf("restore snapshot: %w", err))
	}
	return err
}

func (f *fsm) restore(data io.Reader) error {
	record := f.log.latestSnapshot()
	if err := f.replaceState(record.Index, data); err != nil {
		return err
	}
	spool := record.Spool
	record.Spool, record.Applied = "", f.applied.Load()
	if err := f.log.saveSnapshot(record); err != nil {
		return err
	}
	f.advance(record.Index)
	return f.log.store.fs.Remove(f.log.store.spoolPath(spool))
}

func (f *fsm) replaceState(index uint64, data io.Reader) error {
	if f.applied.Load() >= index {
		// An earlier export ran ahead of its snapshot. Do not go back in time.
		return f.makeDurable()
	}
	if err := f.settle(); err != nil {
		return err
	}
	f.restoreMu.Lock()
	defer f.restoreMu.Unlock()
	if err := disk.Catch(func() error { return f.machine.Restore(data) }); err != nil {
		return err
	}
	f.applied.Store(f.machine.Applied())
	return nil
}

// resume readies the machine for a new Raft instance, which takes it on trust
// that the machine holds everything up to the latest snapshot.
func (f *fsm) resume() error {
	record := f.log.latestSnapshot()
	if record.Spool != "" {
		data, _, err := f.log.store.openVerifiedSpool(record.Spool)
		if err == nil {
			err = errors.Join(f.restore(data), data.Close())
		}
		if err != nil {
			return fmt.Errorf("finish restoring a snapshot: %w", err)
		}
	}
	f.applied.Store(f.machine.Applied())
	if applied := f.applied.Load(); applied < record.Applied {
		return fmt.Errorf("the state is at entry %d, but was checkpointed at entry %d: data has been lost", applied, record.Applied)
	}
	f.advance(record.Index)
	return nil
}
