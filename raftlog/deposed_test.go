package raftlog

import (
	"fmt"
	"testing"
	"time"
)

// The leader hears no replies once it starts to hand over, and is cut off a little later each time.
func TestLeaderDeposedMidTransfer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	written := c.write(2)
	for _, delay := range []time.Duration{0, time.Millisecond, 20 * time.Millisecond} {
		c.converge(written)
		old := c.leader()
		thaw := c.freezeReplies(t, old.id)
		transfer := inBackground(func() error { return old.TransferLeadership(t.Context(), "") })
		time.Sleep(delay)
		c.setIsolated(old.id, true)
		if err := propose(t.Context(), old.Replica, fmt.Sprint("cut off after ", delay)); err == nil {
			t.Error("a leader that was cut off acknowledged a write")
		}
		written = append(written, c.write(2)...)
		thaw()
		c.setIsolated(old.id, false)
		_ = receive(t, transfer) // either outcome will do, but there must be one

		// A transfer that it still took to be under way would make it refuse writes.
		eventually(t, "the old leader takes a write again", func() bool {
			_ = c.leader().TransferLeadership(t.Context(), old.id) // it may not have caught up yet
			return propose(t.Context(), old.Replica, fmt.Sprint("back after ", delay)) == nil
		})
		written = append(written, fmt.Sprint("back after ", delay))
	}
	c.converge(written)
}
