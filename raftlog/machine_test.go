package raftlog

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/internal/disk"
)

// listMachine appends each command to a list, and answers with the command. It
// checkpoints to a file, and fails the test if its contract is broken.
type listMachine struct {
	t    testing.TB
	fs   vfs.FS
	path string

	due                             atomic.Bool
	checkpointEvery                 atomic.Int64 // commands
	committing                      atomic.Bool
	entries, exports, restores      atomic.Int64
	onApply, onCommit               hook
	onExport, onRestore, onRestored hook

	mu           sync.Mutex
	state        listState
	checkpointed int
}

type listState struct {
	Applied  uint64
	Commands []string
}

// hook lets a test pause or fail a step.
type hook struct{ fn atomic.Pointer[func() error] }

func (h *hook) set(fn func() error) { h.fn.Store(&fn) }

func (h *hook) run() error {
	if fn := h.fn.Load(); fn != nil {
		return (*fn)()
	}
	return nil
}

// pause blocks the step from now until resume, and closes reached when it first does.
func (h *hook) pause(t testing.TB) (reached <-chan struct{}, resume func()) {
	arrived, resumed := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	h.set(func() error {
		arrive()
		<-resumed
		return nil
	})
	return arrived, resume
}

func openListMachine(t testing.TB, fs vfs.FS, path string) *listMachine {
	m := &listMachine{t: t, fs: fs, path: path}
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return m
	}
	must(t, err)
	must(t, errors.Join(gob.NewDecoder(file).Decode(&m.state), file.Close()))
	m.checkpointed = len(m.state.Commands)
	return m
}

func (m *listMachine) Apply(index uint64, commands [][]byte) []any {
	_ = m.onApply.run()
	m.entries.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if index <= m.state.Applied || len(commands) == 0 {
		m.t.Errorf("entry %d with %d commands applied after entry %d", index, len(commands), m.state.Applied)
	}
	m.state.Applied = index
	results := make([]any, len(commands))
	for i, command := range commands {
		text := string(command)
		m.state.Commands, results[i] = append(m.state.Commands, text), text
	}
	return results
}

func (m *listMachine) Applied() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Applied
}

func (m *listMachine) commands() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.state.Commands)
}

func (m *listMachine) CheckpointDue() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	every := int(m.checkpointEvery.Load())
	return m.due.Load() || every > 0 && len(m.state.Commands)-m.checkpointed >= every
}

func (m *listMachine) BeginCheckpoint() func() error {
	if m.committing.Swap(true) {
		m.t.Error("BeginCheckpoint before the last commit returned")
	}
	m.due.Store(false)
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.state
	m.checkpointed = len(state.Commands)
	return func() error {
		defer m.committing.Store(false)
		if err := m.onCommit.run(); err != nil {
			return err
		}
		return m.save(state)
	}
}

func (m *listMachine) save(state listState) error {
	file, err := m.fs.Create(m.path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(state), file.Sync(), file.Close(),
		m.fs.Rename(m.path+".new", m.path), disk.SyncDir(m.fs, m.fs.PathDir(m.path)))
}

func (m *listMachine) Export(w io.Writer) error {
	m.exports.Add(1)
	if err := m.onExport.run(); err != nil {
		return err
	}
	file, err := m.fs.Open(m.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

func (m *listMachine) Restore(r io.Reader) error {
	if m.committing.Load() {
		m.t.Error("Restore before the last commit returned")
	}
	m.restores.Add(1)
	var state listState
	if err := errors.Join(m.onRestore.run(), gob.NewDecoder(r).Decode(&state)); err != nil {
		return err
	}
	if err := m.save(state); err != nil {
		return err
	}
	m.mu.Lock()
	m.state, m.checkpointed = state, len(state.Commands)
	m.mu.Unlock()
	return m.onRestored.run()
}
