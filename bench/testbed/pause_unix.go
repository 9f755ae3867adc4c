//go:build unix

package testbed

import "syscall"

// Pause freezes a running process. Its sockets stay open, and fill.
func (p *Process) Pause() error { return p.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() error { return p.signal(syscall.SIGCONT) }
