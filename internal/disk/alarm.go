package disk

import "sync"

// Alarm holds the first failure of a disk. Nothing on that disk can be trusted after it.
type Alarm struct {
	once   sync.Once
	raised chan struct{}
	cause  error // set before raised is closed
}

// NewAlarm returns an alarm that has not been raised.
func NewAlarm() *Alarm { return &Alarm{raised: make(chan struct{})} }

// Raise keeps only the first cause.
func (a *Alarm) Raise(cause error) {
	a.once.Do(func() {
		a.cause = cause
		close(a.raised)
	})
}

// Raised is closed by Raise.
func (a *Alarm) Raised() <-chan struct{} { return a.raised }

// Err returns the cause, or nil.
func (a *Alarm) Err() error {
	select {
	case <-a.raised:
		return a.cause
	default:
		return nil
	}
}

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
	case <-a.raised:
		return a.cause
	}
}
