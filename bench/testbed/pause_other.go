//go:build !unix

package testbed

import (
	"errors"
	"fmt"
)

var errNoPause = fmt.Errorf("pausing a process needs Unix: %w", errors.ErrUnsupported)

// Pause fails on this system.
func (*Process) Pause() error { return errNoPause }

// Resume fails on this system.
func (*Process) Resume() error { return errNoPause }
