package raftlog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

// heldLeader is a lone voter with one entry stuck in its machine, so that
// whatever is proposed next has to queue.
type heldLeader struct {
	*node
	resume  func()
	pending []<-chan error
}

func holdLeader(t *testing.T, configure func(*Config)) *heldLeader {
	h := &heldLeader{node: newCluster(t, 1, configure).nodes[0]}
	applying, resume := h.machine.onApply.pause(t)
	h.resume = resume
	h.pending = append(h.pending, inBackground(func() error { return propose(t.Context(), h.Replica, "first") }))
	receive(t, applying)
	return h
}

func (h *heldLeader) queued() int {
	p := h.leading.Load().proposer
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.commands
}

func (h *heldLeader) enqueue(ctx context.Context, command string) <-chan error {
	before := h.queued()
	done := inBackground(func() error { return propose(ctx, h.Replica, command) })
	eventually(h.cluster.t, "the command is queued", func() bool { return h.queued() > before })
	return done
}

func (h *heldLeader) enqueueAll(commands ...string) {
	for _, command := range commands {
		h.pending = append(h.pending, h.enqueue(h.cluster.t.Context(), command))
	}
}

func (h *heldLeader) wantApplied(entries int64, commands ...string) {
	t := h.cluster.t
	t.Helper()
	h.resume()
	for _, done := range h.pending {
		must(t, receive(t, done))
	}
	got := h.machine.commands()[1:]
	if gotEntries := h.machine.entries.Load() - 1; gotEntries != entries || !slices.Equal(got, commands) {
		t.Fatalf("applied %.20q in %d entries, want %.20q in %d", got, gotEntries, commands, entries)
	}
}

func TestWaitingCommandsShareAnEntry(t *testing.T) {
	t.Parallel()
	h := holdLeader(t, nil)
	h.enqueueAll("a", "", "c")
	h.wantApplied(1, "a", "", "c")
}

func TestLargeCommandGoesAlone(t *testing.T) {
	t.Parallel()
	h := holdLeader(t, nil)
	large := strings.Repeat("x", maxEntryBytes+1)
	h.enqueueAll("a", large, "b", "c")
	h.wantApplied(3, "a", large, "b", "c")
	_, err := h.Propose(t.Context(), make([]byte, MaxCommandBytes+1))
	wantError(t, err, ErrTooLarge)
}

func TestFullQueueRefuses(t *testing.T) {
	t.Parallel()
	h := holdLeader(t, func(cfg *Config) { cfg.QueueCommands, cfg.QueueBytes = 2, 4 })
	h.enqueueAll("a")
	wantError(t, propose(t.Context(), h.Replica, "long"), ErrOverloaded)
	h.enqueueAll("b")
	wantError(t, propose(t.Context(), h.Replica, "c"), ErrOverloaded)
	h.wantApplied(1, "a", "b")
	must(t, propose(t.Context(), h.Replica, "longer than the queue"))
}

func TestCancelledCommandsAreWithdrawn(t *testing.T) {
	t.Parallel()
	h := holdLeader(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	var cancelled []<-chan error
	for _, command := range []string{"a", "b", "c"} {
		cancelled = append(cancelled, h.enqueue(ctx, "withdrawn"))
		h.enqueueAll(command)
	}
	cancelled = append(cancelled, h.enqueue(ctx, strings.Repeat("x", maxEntryBytes)))
	cancel()
	for _, done := range cancelled {
		wantError(t, receive(t, done), context.Canceled)
	}
	h.wantApplied(1, "a", "b", "c")
}

func TestCancellingACommandInFlightLeavesItsOutcomeUnknown(t *testing.T) {
	t.Parallel()
	n := newCluster(t, 1, nil).nodes[0]
	applying, _ := n.machine.onApply.pause(t)
	ctx, cancel := context.WithCancel(t.Context())
	done := inBackground(func() error { return propose(ctx, n.Replica, "x") })
	receive(t, applying)
	cancel()
	if err := receive(t, done); !errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestCloseRefusesQueuedCommands(t *testing.T) {
	t.Parallel()
	h := holdLeader(t, withoutNetwork)
	queued := h.enqueue(t.Context(), "queued")
	closed := inBackground(h.Close)
	wantError(t, receive(t, queued), ErrClosed)
	h.wantApplied(0)
	must(t, receive(t, closed))
}

func FuzzUnpackCommands(f *testing.F) {
	f.Add(packCommands([][]byte{[]byte("a"), nil, make([]byte, 200)}))
	f.Add([]byte{2, 1, 'a'})
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		commands, err := unpackCommands(data)
		if err != nil {
			return
		}
		packed := packCommands(commands)
		again, err := unpackCommands(packed)
		if err != nil || cap(packed) != len(packed) || !slices.EqualFunc(again, commands, slices.Equal) {
			t.Fatalf("%q became %q, error %v", commands, again, err)
		}
	})
}
