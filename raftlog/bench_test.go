package raftlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// nullMachine does nothing, so that benchmarks measure the plumbing.
type nullMachine struct{ applied, entries, sinceCheckpoint atomic.Uint64 }

func (m *nullMachine) Apply(index uint64, commands [][]byte) []any {
	m.applied.Store(index)
	m.entries.Add(1)
	m.sinceCheckpoint.Add(uint64(len(commands)))
	return make([]any, len(commands))
}

func (m *nullMachine) BeginCheckpoint() func() error {
	m.sinceCheckpoint.Store(0)
	return func() error { return nil }
}

func (m *nullMachine) Applied() uint64         { return m.applied.Load() }
func (m *nullMachine) CheckpointDue() bool     { return m.sinceCheckpoint.Load() > 200_000 }
func (m *nullMachine) Export(io.Writer) error  { return errors.ErrUnsupported }
func (m *nullMachine) Restore(io.Reader) error { return errors.ErrUnsupported }

// openOnDisk starts a group with default settings and real fsyncs, and returns
// its replicas, the leader first.
func openOnDisk(t testing.TB, size int) (replicas []*Replica) {
	board := newSwitchboard()
	ids := []string{"a", "b", "c"}[:size]
	for _, id := range ids {
		store, err := OpenStore(vfs.Default, t.TempDir(), nil)
		must(t, err)
		network := NewNetwork(board.dialer(id))
		listener := board.listen(t, id, network)
		r, err := Open(Config{ID: id, Store: store, Machine: new(nullMachine), Network: network})
		must(t, err)
		t.Cleanup(func() { must(t, errors.Join(listener.Close(), r.Close(), store.Close())) })
		replicas = append(replicas, r)
	}
	must(t, replicas[0].Bootstrap(ids))
	must(t, replicas[0].AwaitLeading(t.Context()))
	return replicas
}

func benchmarkCallers(b *testing.B, call func(context.Context, *Replica) error) {
	for _, size := range []int{1, 3} {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("replicas=%d/callers=%d", size, callers), func(b *testing.B) {
				leader := openOnDisk(b, size)[0]
				var group sync.WaitGroup
				b.ReportAllocs()
				b.ResetTimer()
				for caller := range callers {
					group.Go(func() {
						ctx, cancel := context.WithCancel(b.Context())
						defer cancel()
						for i := caller; i < b.N; i += callers {
							if err := call(ctx, leader); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				group.Wait()
				b.StopTimer()
				if entries := leader.cfg.Machine.(*nullMachine).entries.Load(); entries > 0 {
					b.ReportMetric(float64(b.N)/float64(entries), "commands/entry")
				}
			})
		}
	}
}

func BenchmarkPropose(b *testing.B) {
	command := make([]byte, 100)
	benchmarkCallers(b, func(ctx context.Context, r *Replica) error {
		_, err := r.Propose(ctx, command)
		return err
	})
}

func BenchmarkBarrier(b *testing.B) {
	benchmarkCallers(b, func(ctx context.Context, r *Replica) error {
		_, err := r.Barrier(ctx)
		return err
	})
}
