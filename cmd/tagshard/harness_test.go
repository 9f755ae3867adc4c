package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

type outcome struct {
	status         int
	stdout, stderr string
}

// shell runs one command line to its end.
func shell(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeeds runs a command that must succeed, and returns its results.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	got := shell(t, "", args...)
	if got.status != 0 {
		t.Fatalf("tagshard %q: %+v", args, got)
	}
	return got.stdout
}

func prints(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := succeeds(t, args...); got != want {
		t.Errorf("tagshard %q printed %q, want %q", args, got, want)
	}
}

// fails runs a command that must fail with no results, and an error that matches pattern.
func fails(t *testing.T, pattern string, args ...string) {
	t.Helper()
	got := shell(t, "", args...)
	if got.status == 0 || got.stdout != "" || !regexp.MustCompile("(?s)"+pattern).MatchString(got.stderr) {
		t.Errorf("tagshard %q: %+v, want an error matching %q", args, got, pattern)
	}
}

// startDev runs the dev command on a free port, and points later commands at it.
func startDev(t *testing.T, args ...string) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	welcome, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, append([]string{"dev", "--listen", "127.0.0.1:0"}, args...), nil, stdout, t.Output())
		_ = stdout.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if got := <-status; got != 0 {
			t.Errorf("dev exited with status %d", got)
		}
	})
	t.Cleanup(stop)
	t.Setenv("TAGSHARD_ADDR", awaitAddr(t, welcome))
	return stop
}

// awaitAddr reads the address from what dev prints, and discards the rest.
func awaitAddr(t *testing.T, welcome io.Reader) string {
	t.Helper()
	line, _ := bufio.NewReader(welcome).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, welcome) }()
	addr := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
	if addr == "" {
		t.Fatalf("dev printed %q", line)
	}
	return addr
}

// startApart starts a command that must succeed, in a process of its own and with more variables, so that
// other tests can run beside it. Calling results waits for it.
func startApart(t *testing.T, variables []string, args ...string) (results func() string) {
	t.Helper()
	var stdout, stderr strings.Builder
	process := exec.CommandContext(t.Context(), os.Args[0], args...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), variables...), &stdout, &stderr
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	return func() string {
		t.Helper()
		if err := process.Wait(); err != nil {
			t.Fatalf("tagshard %q: %v\n%s%s", args, err, &stdout, &stderr)
		}
		return stdout.String()
	}
}
