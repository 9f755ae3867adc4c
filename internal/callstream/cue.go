package callstream

import (
	"context"
	"runtime"

	"github.com/tagshard/tagshard/internal/event"
)

// cue tells a stream's sender when to send.
//
// If it always waited for every runnable goroutine to add to the frame, a busy stream's calls would
// travel as one convoy, and each end would stand idle while the other worked. If it never
// waited, each call would cost a frame. So it waits, but not once there is enough to keep the other end busy.
type cue struct {
	due, begun chan struct{}
}

// enoughPayloads is how many are worth a frame while more are on their way.
const enoughPayloads = 24

func newCue(ctx context.Context) cue {
	c := cue{make(chan struct{}, 1), make(chan struct{}, 1)}
	go func() {
		for {
			select {
			case <-c.begun:
				runtime.Gosched()
				c.now()
			case <-ctx.Done():
				return
			}
		}
	}()
	return c
}

// now cues the sender.
func (c cue) now() { event.Offer(c.due, struct{}{}) }

// added notes that so many payloads now wait, and reports whether that is enough.
func (c cue) added(waiting int) (enough bool) {
	if waiting == 1 {
		event.Offer(c.begun, struct{}{})
	} else if enough = waiting == enoughPayloads; enough {
		c.now()
	}
	return enough
}
