package callstream

import (
	"context"
	"sync/atomic"
	"time"
)

// A handler's context ends between one and two of these parts of its timeout early.
const timeoutParts = 32

// deadline is a context shared by calls that are due at nearly the same time.
type deadline struct {
	ctx    context.Context
	at     time.Time
	cancel context.CancelFunc
	users  atomic.Int32
}

func (d *deadline) release() {
	if d.users.Add(-1) == 0 {
		d.cancel()
	}
}

// deadlines makes the contexts of one stream. With the same timeout on every
// call it makes timeoutParts of them per timeout, whatever the rate of calls.
type deadlines struct {
	parent context.Context
	latest *deadline // counts as one of its users
}

// acquire returns a deadline that the caller must release.
func (d *deadlines) acquire(now time.Time, timeout time.Duration) *deadline {
	margin := timeout / timeoutParts
	at := now.Add(timeout - margin)
	if d.latest == nil || d.latest.at.After(at) || at.Sub(d.latest.at) > margin {
		if d.latest != nil {
			d.latest.release()
		}
		d.latest = &deadline{at: at}
		d.latest.ctx, d.latest.cancel = context.WithDeadline(d.parent, at)
		d.latest.users.Store(1)
	}
	d.latest.users.Add(1)
	return d.latest
}
