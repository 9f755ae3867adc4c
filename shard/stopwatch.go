package shard

import "time"

// Stopwatch times a group's work from when it has the lock, since nothing here may read a clock.
// Waits for the lock are left out: many callers may wait through one piece of work.
type Stopwatch interface {
	Start() time.Time
	// Stop takes what Start returned.
	Stop(time.Time)
}

type untimed struct{}

func (untimed) Start() time.Time { return time.Time{} }
func (untimed) Stop(time.Time)   {}
