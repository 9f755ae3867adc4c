package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tagshard/tagshard/client"
)

// logTailBytes is how much of a log an error quotes.
const logTailBytes = 1 << 10

// Process is a node or a router. Its data, its log and its addresses outlast restarts.
type Process struct {
	Name, Zone string

	cluster  *Cluster
	command  string
	host     *host // nil on loopback
	location atomic.Pointer[location]
	child    *child // nil while stopped
}

// child is one life of a process.
type child struct {
	*os.Process
	exited chan struct{}
	status error // set before exited closes
}

// Addr returns where this program reaches the process's HTTP and gRPC port.
func (p *Process) Addr() string { return p.location.Load().reach }

// GossipAddr returns what other processes join.
func (p *Process) GossipAddr() string { return p.location.Load().gossip }

// Client returns a client of this process alone, until the process moves. The cluster closes it.
func (p *Process) Client() *client.Client { return p.location.Load().client }

// Start returns once the process listens. It does nothing to one that is running.
func (p *Process) Start(ctx context.Context) error {
	if p.child != nil {
		return nil
	}
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	welcome := &firstWrite{done: make(chan struct{})}
	cmd := exec.Command(p.cluster.config.Executable, p.arguments()...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.environment(), welcome, log, dieWithParent()
	if p.child, err = spawn(cmd, p.host); err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	select {
	case <-welcome.done:
		return nil
	case <-p.child.exited:
		defer p.Kill()
		return p.crash()
	case <-time.After(patience):
		return fmt.Errorf("%s did not listen within %v", p.Name, patience)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// spawn starts cmd on a thread that lasts as long as it does: to Linux, the parent
// whose death kills a child is the thread that started it.
func spawn(cmd *exec.Cmd, on *host) (*child, error) {
	var inside *namespace
	if on != nil {
		inside = on.namespace
	}
	c := &child{exited: make(chan struct{})}
	started := make(chan struct{})
	go func() {
		defer close(c.exited)
		c.status = inside.do(func() error {
			if err := cmd.Start(); err != nil {
				return err
			}
			c.Process = cmd.Process
			close(started)
			return cmd.Wait()
		})
	}()
	select {
	case <-started:
	case <-c.exited:
	}
	if c.Process == nil {
		return nil, c.status
	}
	return c, nil
}

// firstWrite notices the line that a server prints once it listens.
type firstWrite struct {
	done chan struct{}
	seen bool
}

func (w *firstWrite) Write(p []byte) (int, error) {
	if !w.seen {
		w.seen = true
		close(w.done)
	}
	return len(p), nil
}

func (p *Process) arguments() []string {
	c, at := p.cluster, p.location.Load()
	args := []string{p.command, "--listen", at.listen}
	if p.command != "router" {
		args = append(args, "--data", p.dataDir())
		if c.config.MemoryBytes != 0 {
			args = append(args, "--memory", strconv.FormatInt(c.config.MemoryBytes, 10))
		}
	}
	switch p.command {
	case "dev":
		if c.config.Groups != 0 {
			args = append(args, "--groups", strconv.Itoa(c.config.Groups))
		}
		return args
	case "node":
		args = append(args, "--id", p.Name, "--zone", p.Zone, "--peer", at.peer)
		args = append(args, c.config.NodeFlags...)
	}
	if c.config.TLS {
		args = append(args, "--tls-cert", c.CertificateFile(), "--tls-key", c.keyFile())
	} else if c.config.Secret != "" {
		args = append(args, "--plaintext")
	}
	join := slices.Clone(c.Join)
	for _, other := range c.Processes() {
		join = append(join, other.GossipAddr())
	}
	return append(args, "--gossip", at.gossip, "--join", strings.Join(join, ","))
}

// Environment leaves out the user's own settings, which are meant for a real cluster.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TAGSHARD_") })
}

func (p *Process) environment() []string {
	variables := Environment()
	if c := p.cluster; c.config.Secret != "" {
		variables = append(variables, "TAGSHARD_SECRET="+c.config.Secret, "TAGSHARD_ADMIN_KEY="+c.Key)
	}
	return variables
}

// Kill ends the process without warning, if it runs, and waits until it is gone.
func (p *Process) Kill() {
	if p.child != nil {
		_ = p.child.Kill() // fails only if it has exited
		<-p.child.exited
		p.child = nil
	}
}

// Terminate asks a running process to stop, and fails unless it exits cleanly.
func (p *Process) Terminate(ctx context.Context) error {
	defer p.Kill()
	if err := p.signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.child.exited:
		if p.child.status != nil {
			return p.crash()
		}
		return nil
	case <-time.After(patience):
		return fmt.Errorf("%s did not stop within %v", p.Name, patience)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Process) signal(signal os.Signal) error {
	if p.child == nil {
		return fmt.Errorf("%s is not running", p.Name)
	}
	if err := p.child.Signal(signal); err != nil {
		return errors.Join(fmt.Errorf("signal %s: %w", p.Name, err), p.crash())
	}
	return nil
}

// crash describes the exit of a process that should be running, if there was one.
func (p *Process) crash() error {
	if p.child == nil {
		return nil
	}
	select {
	case <-p.child.exited:
		log, _ := p.Log()
		tail := strings.TrimSpace(string(log[max(0, len(log)-logTailBytes):]))
		return errors.Join(fmt.Errorf("%s exited, and its log ends:\n%s", p.Name, tail), p.child.status)
	default:
		return nil
	}
}

func (p *Process) dataDir() string { return filepath.Join(p.cluster.dataDir(), p.Name) }

func (p *Process) logPath() string { return filepath.Join(p.cluster.dir, p.Name+".log") }
