package testbed

// PID returns the system's id of a running process.
func (p *Process) PID() int { return p.child.Pid }
