//go:build !linux

package testbed

import (
	"errors"
	"os"
	"syscall"
)

// namespace is always nil, the program's own: only Linux has others.
type namespace struct{ *os.File }

func newNamespace() (*namespace, error) { return nil, errors.ErrUnsupported }

func (*namespace) do(act func() error) error { return act() }

func (*namespace) path() string { return "" }

func dieWithParent() *syscall.SysProcAttr { return nil }
