package disk

import "context"

// Alarm holds the first failure of a disk. Nothing on that disk can be trusted after it.
type Alarm struct {
	raised context.Context
	raise  context.CancelCauseFunc
}

// NewAlarm returns an alarm that has not been raised.
func NewAlarm() *Alarm {
	raised, raise := context.WithCancelCause(context.Background())
	return &Alarm{raised, raise}
}

// Raise keeps only the first cause.
func (a *Alarm) Raise(cause error) { a.raise(cause) }

// Raised is closed by Raise.
func (a *Alarm) Raised() <-chan struct{} { return a.raised.Done() }

// Err returns the cause, or nil.
func (a *Alarm) Err() error { return context.Cause(a.raised) }

// Park raises the alarm and blocks for good, which makes a failed disk the same case as
// a hung one. It is for callers that must not return: Pebble would carry on as if it had
// synced, or retry without end, and Raft panics when it cannot save its term.
func (a *Alarm) Park(cause error) {
	a.Raise(cause)
	select {}
}

// Unless runs work, but stops waiting for it once the alarm is raised.
func (a *Alarm) Unless(work func() error) error {
	if err := a.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-a.Raised():
		return a.Err()
	}
}
