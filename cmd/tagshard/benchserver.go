package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
)

// welcomeAddr finds the address in the first line that dev prints.
var welcomeAddr = regexp.MustCompile(`http://(\S+)`)

// temporaryServer is "tagshard dev" on a directory of its own. It is a child
// process, so that it shares no heap or scheduler with the benchmark's driver.
type temporaryServer struct {
	addr    string
	dir     string
	process *exec.Cmd
}

// startTemporaryServer returns once the server is ready. Its log goes to stderr.
func startTemporaryServer() (*temporaryServer, error) {
	dir, err := os.MkdirTemp("", "tagshard-bench-")
	if err != nil {
		return nil, err
	}
	s := &temporaryServer{dir: dir}
	if err := s.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start a temporary server: %w", err), s.remove())
	}
	return s, nil
}

func (s *temporaryServer) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.Command(self, "dev", "--data", s.dir, "--listen", "127.0.0.1:0")
	process.Stderr = os.Stderr
	stdout, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	welcome, _ := bufio.NewReader(stdout).ReadString('\n')
	match := welcomeAddr.FindStringSubmatch(welcome)
	if match == nil {
		return errors.New("it did not become ready")
	}
	s.addr = match[1]
	return nil
}

// remove ends the server and deletes its data, which is why it need not stop cleanly.
func (s *temporaryServer) remove() error {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	return os.RemoveAll(s.dir)
}
