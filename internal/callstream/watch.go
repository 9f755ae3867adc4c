package callstream

import (
	"errors"
	"runtime"
	"time"
)

const (
	watchInterval = 100 * time.Millisecond
	// silentLooks is how many looks in a row must find that nothing has arrived.
	// The first sends a ping, so a live server has half a second to react.
	silentLooks = 6
	// bytesPerLook adds patience for large calls: the server reads no ping while it joins their pieces.
	bytesPerLook = 2 << 20
)

var (
	errSilent    = errors.New("the server has gone silent")
	errAbandoned = errors.New("the client has moved to another server")
)

// watch tells a silent server from a slow one. It runs only while something
// waits on the stream, and pings only while nothing arrives. The server reacts
// to a ping without a worker, so blocked handlers do not delay it.
//
// It counts looks rather than reading a clock: when this process is paused or
// starved, the looks are late too, and the server is not blamed.
type watch struct {
	timer      *time.Timer
	running    bool
	probing    bool // wants a sign of life though no call waits
	pingDue    bool
	quietLooks int
}

// Probe ends the stream if its server is silent, without waiting for a call to find out.
func (c *Conn) Probe() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard.Store(false)
	c.watch.probing = true
	c.startWatch()
}

// startWatch makes sure that a look is coming. The caller holds mu.
func (c *Conn) startWatch() {
	w := &c.watch
	if w.running {
		return
	}
	w.running, w.quietLooks = true, 0
	if w.timer == nil {
		w.timer = time.AfterFunc(watchInterval, c.look)
	} else {
		w.timer.Reset(watchInterval)
	}
}

func (c *Conn) look() {
	// A timer jumps the run queue, in which the stream's reader may be waiting.
	runtime.Gosched()
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.watch
	if w.quietLooks++; c.heard.Swap(false) {
		w.quietLooks, w.probing = 0, false
	}
	switch {
	case len(c.sent) == 0 && len(c.queue) == 0 && !w.probing:
		w.running = false
		if c.shunned.Load() {
			c.hangUp(errAbandoned)
		}
		return
	case w.quietLooks >= silentLooks+c.sentBytes/bytesPerLook:
		c.hangUp(errSilent)
		return
	case w.quietLooks > 0:
		w.pingDue = true
		c.cue.now()
	}
	w.timer.Reset(watchInterval)
}

// hangUp ends the stream. Retiring it first keeps any further call from being
// left in doubt. The caller holds mu.
func (c *Conn) hangUp(cause error) {
	c.retire(cause)
	c.end(cause)
}
