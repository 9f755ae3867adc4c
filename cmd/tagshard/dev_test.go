package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// asCommand makes the test binary act as tagshard, for tests that need a process.
const asCommand = "RUN_AS_TAGSHARD"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	// Every process that a test starts from this binary is tagshard, and none has the developer's server.
	if err := errors.Join(os.Setenv(asCommand, "1"), os.Unsetenv("TAGSHARD_ADDR")); err != nil {
		panic(err)
	}
	m.Run()
}

// startDevProcess is startDev in a process of its own, which stop ends with a signal.
func startDevProcess(t *testing.T, dir string) (stop func(os.Signal)) {
	t.Helper()
	dev := exec.CommandContext(t.Context(), os.Args[0], "dev", "--data", dir, "--listen", "127.0.0.1:0")
	dev.Stderr = t.Output()
	welcome, err := dev.StdoutPipe()
	if err == nil {
		err = dev.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TAGSHARD_ADDR", awaitAddr(t, welcome))
	return func(signal os.Signal) {
		if err := dev.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := dev.Wait(); err != nil && signal != os.Kill {
			t.Errorf("after %v: %v", signal, err)
		}
	}
}

func TestDevKeepsItsDataAcrossSignals(t *testing.T) {
	dir, tags := t.TempDir(), ""
	for _, signal := range []os.Signal{os.Interrupt, os.Kill, syscall.SIGTERM} {
		stop := startDevProcess(t, dir)
		tags += signal.String() + "\n"
		prints(t, tags, "tag", "a", signal.String())
		stop(signal)
	}
}

func TestDevKeepsADirectorysGroups(t *testing.T) {
	dir := t.TempDir()
	startDev(t, "--data", dir, "--groups", "3", "--memory", "64MiB")()
	fails(t, `\b3\b.*\b5\b|\b5\b.*\b3\b`, "dev", "--data", dir, "--listen", "127.0.0.1:0", "--groups", "5")
	startDev(t, "--data", dir)
}

func TestDevRefusalsLeaveNothingBehind(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	dir := filepath.Join(t.TempDir(), "data")
	t.Setenv("TAGSHARD_DATA", dir)
	t.Setenv("TAGSHARD_LISTEN", "127.0.0.1:0")
	fails(t, "another port", "dev", "--listen", os.Getenv("TAGSHARD_ADDR"))
	fails(t, "HOST:PORT", "dev", "--listen", "8080")
	fails(t, "at least 1", "dev", "--groups", "0")
	fails(t, "512MiB", "dev", "--memory", "512")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused command created the data directory")
	}
}

func TestDevAcceptsOnlyLoopback(t *testing.T) {
	for addr, want := range map[string]bool{"127.0.0.1:0": true, "[::1]:0": true, ":0": false, "0.0.0.0:0": false, "[::]:0": false, "": false} {
		if _, err := resolveLoopback(addr); (err == nil) != want {
			t.Errorf("--listen %q: error %v", addr, err)
		}
	}
}

func TestDemo(t *testing.T) {
	dir := t.TempDir()
	startDev(t, "--data", dir, "--demo")()
	startDev(t, "--data", dir, "--demo")
	prints(t, "3000\n", "search", "--count")
	charts := map[string]bool{"": true}
	for _, period := range []string{"1h", "24h", "7d", "30d", "all"} {
		chart := succeeds(t, "popular", "--period", period)
		if charts[chart] {
			t.Errorf("%s has no chart of its own: %q", period, chart)
		}
		charts[chart] = true
	}
	for _, step := range strings.Split(fmt.Sprintf(demoSteps, "", ""), "\n")[2:4] {
		if words := strings.Fields(strings.ReplaceAll(step, "'", "")); succeeds(t, words[1:]...) == "" {
			t.Errorf("%s finds nothing", step)
		}
	}
}

func TestDemoLeavesOtherItemsAlone(t *testing.T) {
	dir := t.TempDir()
	stop := startDev(t, "--data", dir)
	succeeds(t, "tag", "mine", "x")
	stop()
	startDev(t, "--data", dir, "--demo")
	prints(t, "mine\n", "search")
}
