package client

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/problem"
)

func TestSessionFlagsReadsOnlyWhileWritesAreStray(t *testing.T) {
	var s session
	first, second, third := new(callstream.Conn), new(callstream.Conn), new(callstream.Conn)
	read := func(when string, conn *callstream.Conn, want bool) uint64 {
		t.Helper()
		strays, flag := s.beginRead(conn)
		if flag != want {
			t.Errorf("%s: flag = %t", when, flag)
		}
		return strays
	}
	read("at first", first, false)
	read("after reconnecting without a write", second, false)
	s.noteWrite(second)
	read("after a write on the same stream", second, false)

	read("after reconnecting", third, true)
	strays := read("while no flagged read is answered", third, true)
	s.noteWrite(third)
	s.cover(strays)
	read("once one is answered", third, false)

	s.noteWrite(second)
	strays = read("after a late answer on the drained stream", third, true)
	s.noteImport()
	s.cover(strays)
	s.cover(read("after an import that ended during a flagged read", third, true))
	read("at last", third, false)
}

func TestRetry(t *testing.T) {
	refused, timedOut := unreachable(errors.New("connection refused")), unreachable(context.DeadlineExceeded)
	synctest.Test(t, func(t *testing.T) {
		r := newRetry(t.Context())
		if err := r.pause(t.Context(), refused); err != nil {
			t.Fatalf("gave up at once: %v", err)
		}
		time.Sleep(r.timeout - r.timeout/32)
		if late := newError(problem.Unavailable, "no leader", nil); r.pause(t.Context(), late) != late {
			t.Error("retried after the server used up the time")
		}
		time.Sleep(time.Until(r.deadline()))
		if err := r.pause(t.Context(), timedOut); err.Detail != refused.Detail || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("at the deadline: %#v", err)
		}
	})
}
