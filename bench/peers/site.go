package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	loopback = "127.0.0.1"
	// nobody runs the installed servers for root, whom PostgreSQL and OpenSearch refuse.
	nobody = 65534
	// patience bounds each wait for a server. It tells a hang from a slow machine.
	patience     = 10 * time.Minute
	pollInterval = 50 * time.Millisecond
	stopPatience = 10 * time.Second
)

// site is one system's directory and processes, and the data that it is to hold.
type site struct {
	*workload.Workload
	// loaded is the data before any attach. Peers may plan by its sizes of tags, for free.
	loaded   *workload.Oracle
	tagshard string
	// prefix holds the installed programs, and dir the data and the logs.
	prefix, dir string
	// owner is nil for the current user.
	owner *syscall.Credential

	running  context.Context // its end stops the processes
	stop     context.CancelCauseFunc
	pids     []int
	cleanups []func() error
	// failed tells the cleanups to keep logs.
	failed bool
}

func newSite(ctx context.Context, c config, s contender, loaded *workload.Oracle) (_ *site, err error) {
	at := &site{Workload: loaded.Workload(), loaded: loaded, tagshard: c.tagshard}
	if at.prefix, err = s.packages.prefix(); err != nil {
		return nil, err
	}
	if len(s.packages) > 0 && os.Geteuid() == 0 {
		at.owner = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if at.dir, err = os.MkdirTemp("", "tagshard-peers-"+s.name+"-"); err != nil {
		return nil, err
	}
	at.running, at.stop = context.WithCancelCause(ctx)
	if err := errors.Join(os.Mkdir(at.data(), 0o700), at.give(at.dir, at.data())); err != nil {
		return nil, errors.Join(err, at.close(false))
	}
	return at, nil
}

// give hands files to the user that the server runs as.
func (s *site) give(paths ...string) (err error) {
	if s.owner != nil {
		for _, path := range paths {
			err = errors.Join(err, os.Chown(path, nobody, nobody))
		}
	}
	return err
}

func (s *site) data(names ...string) string {
	return filepath.Join(append([]string{s.dir, "data"}, names...)...)
}

func (s *site) program(name string) string { return filepath.Join(s.prefix, "bin", name) }

func (s *site) items() int32 { return int32(s.Spec().Items) }

func (s *site) size(tag int32) int { return len(s.loaded.ItemsOf(tag)) }

func (s *site) namesOf(tags []int32) []string {
	names := make([]string, len(tags))
	for i, tag := range tags {
		names[i] = s.TagName(tag)
	}
	return names
}

// rarerFirst returns the operation's first two tags.
func (s *site) rarerFirst(op workload.Operation) (rarer, commoner int32) {
	if a, b := op.Tags[0], op.Tags[1]; s.size(a) <= s.size(b) {
		return a, b
	}
	return op.Tags[1], op.Tags[0]
}

// onClose adds work for close, which does the last first.
func (s *site) onClose(cleanup func()) {
	s.cleanups = append(s.cleanups, func() error { cleanup(); return nil })
}

func (s *site) close(failed bool) (err error) {
	s.failed = failed
	s.stop(nil)
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	if failed && len(s.pids) > 0 {
		log.Printf("the server's log is in %s", s.dir)
		return errors.Join(err, os.RemoveAll(s.data()))
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// command prepares a process that gets the signal when the site closes, or this program dies.
func (s *site) command(signal syscall.Signal, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.running, program, args...)
	cmd.Dir, cmd.Env = s.data(), []string{"HOME=" + s.data(), "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Pdeathsig: signal, Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(signal) }, stopPatience
	return cmd
}

// serve starts a server. If it exits, the site's other processes stop too.
func (s *site) serve(cmd *exec.Cmd) error {
	output, err := os.OpenFile(filepath.Join(s.dir, "server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		s.stop(errors.Join(errors.New("the server exited"), cmd.Wait()))
	}()
	s.pids = append(s.pids, cmd.Process.Pid)
	s.onClose(func() { <-exited })
	return nil
}

// await repeats try until it succeeds, or a server exits.
func (s *site) await(try func() error) error {
	for start := time.Now(); ; time.Sleep(pollInterval) {
		switch err := try(); {
		case err == nil:
			return nil
		case s.running.Err() != nil:
			return context.Cause(s.running)
		case time.Since(start) > patience:
			return fmt.Errorf("after %v: %w", patience, err)
		}
	}
}

// memory returns the most that one server holds with its children, counting the pages that they share once.
func (s *site) memory() (most int64, err error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	held := map[int]int64{}
	for _, proc := range procs {
		stat, err := proc.Stat()
		server := slices.IndexFunc(s.pids, func(pid int) bool { return pid == proc.PID || pid == stat.PPID })
		if err != nil || server < 0 {
			continue
		}
		pages, err := proc.ProcSMapsRollup()
		if err != nil && proc.PID == s.pids[server] { // a child may just have ended
			return 0, err
		}
		held[server] += int64(pages.Pss)
		most = max(most, held[server])
	}
	return most, nil
}

// freePorts returns distinct ports that nothing listens on at the moment.
func freePorts(count int) (ports []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
