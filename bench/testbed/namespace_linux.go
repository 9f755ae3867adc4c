package testbed

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespace is a network namespace. It has no name, so the kernel removes it once
// this handle and the processes inside are gone. Nil is the program's own.
type namespace struct{ *os.File }

func newNamespace() (*namespace, error) {
	created := new(namespace)
	return created, onSpareThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("create a network namespace: %w", err)
		}
		created.File, err = os.Open("/proc/thread-self/ns/net")
		return err
	})
}

// do runs act on a thread of its own in the namespace. The sockets and processes that act makes stay there.
func (ns *namespace) do(act func() error) error {
	return onSpareThread(func() error {
		if ns != nil {
			if err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET); err != nil {
				return fmt.Errorf("enter a network namespace: %w", err)
			}
		}
		return act()
	})
}

// path names the namespace to another program.
func (ns *namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.Fd()) }

// onSpareThread never unlocks its thread, so that no other goroutine runs in a namespace that act entered.
func onSpareThread(act func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		result <- act()
	}()
	return <-result
}

// dieWithParent also keeps Ctrl-C from the child, whose stopping would look like a crash.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
