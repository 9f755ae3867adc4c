package check_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// container stands in for one. Its command runs on a host, as an ordinary user, in a root
// that holds only the program and what the manifest mounts. It can write only to its volumes.
type container struct {
	t         *testing.T
	host      host
	root      string
	user      string // UID:GID
	args, env []string

	running *exec.Cmd
}

func newContainer(t *testing.T, on host, user string) *container {
	c := &container{t: t, host: on, root: filepath.Join(t.TempDir(), "root"), user: user}
	c.write("/etc/resolv.conf", "nameserver "+on.nameserver+"\n", 0o644)
	proc := filepath.Join(c.root, "proc")
	must(t, execute("mount", "--mkdir", "--read-only", "--types", "proc", "none", proc))
	t.Cleanup(func() {
		defer func() { must(t, execute("umount", "--lazy", proc)) }()
		if c.running != nil {
			_ = c.running.Process.Kill()
			_ = c.running.Wait()
		}
		if log, err := os.ReadFile(c.logPath()); err == nil && t.Failed() {
			t.Logf("%q at %s logged:\n%s", c.args, c.host.ip, log)
		}
	})
	return c
}

func execute(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %q: %w\n%s", name, args, err, output)
	}
	return nil
}

// write adds a file that belongs to root, and to the user's group.
func (c *container) write(path, content string, mode os.FileMode) {
	path = filepath.Join(c.root, path)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(c.t, os.WriteFile(path, []byte(content), mode))
	_, group, _ := strings.Cut(c.user, ":")
	run(c.t, "chgrp", group, path)
}

// mount adds a copy of a file, with its mode and owner.
func (c *container) mount(source, path string) {
	path = filepath.Join(c.root, path)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	run(c.t, "cp", "--dereference", "--preserve=mode", source, path)
}

func (c *container) addVolume(path string) {
	must(c.t, os.MkdirAll(filepath.Join(c.root, path), 0o755))
	run(c.t, "chown", c.user, filepath.Join(c.root, path))
}

// installImage lays out what the Dockerfile's last stage has, and returns its entry point.
func (c *container) installImage() []string {
	dockerfile := read(c.t, "../Dockerfile")
	entrypoint := regexp.MustCompile(`(?m)^ENTRYPOINT \["(.+)"\]$`).FindStringSubmatch(dockerfile)[1]
	for _, want := range []string{"CGO_ENABLED=0 ", "\nUSER " + c.user + "\n", "/out/tagshard " + entrypoint + "\n"} {
		if !strings.Contains(dockerfile, want) {
			c.t.Errorf("the Dockerfile lacks %q", want)
		}
	}
	c.install(binary(), entrypoint)
	return []string{entrypoint}
}

// install adds a program, and the libraries that it needs.
func (c *container) install(program, path string) {
	c.mount(program, path)
	libraries, _ := exec.Command("ldd", program).Output() // fails for a static program
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		c.mount(library, library)
	}
	c.addVolume("/dev")
	run(c.t, "mknod", "--mode=666", filepath.Join(c.root, "dev/null"), "c", "1", "3")
}

func (c *container) command(args ...string) *exec.Cmd {
	enter := []string{"netns", "exec", c.host.namespace, needTool(c.t, "chroot"), "--userspec=" + c.user, c.root}
	cmd := exec.Command("ip", append(append(enter, c.args...), args...)...)
	cmd.Env = append([]string{"PATH=/bin"}, c.env...)
	return cmd
}

// output runs the container to its end, with more arguments.
func (c *container) output(args ...string) (string, error) {
	output, err := c.command(args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s", args, err, output)
	}
	return string(output), err
}

func (c *container) start() {
	log, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(c.t, err)
	defer func() { _ = log.Close() }()
	cmd := c.command()
	cmd.Stderr = log
	must(c.t, cmd.Start())
	c.running = cmd
}

// stop sends SIGTERM, and reports anything but a clean exit.
func (c *container) stop() error {
	cmd := c.running
	c.running = nil
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return cmd.Wait()
}

func (c *container) logPath() string { return c.root + ".log" }
