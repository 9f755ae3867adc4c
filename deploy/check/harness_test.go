// Package check_test checks deploy/ without a container engine. It is a module of its
// own, to keep Kubernetes out of the product's dependencies. A test that needs a tool
// or root skips without it, unless TAGSHARD_CHECK_ALL is set.
package check_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

const (
	isolatedVariable = "TAGSHARD_CHECK_ISOLATED"
	patience         = time.Minute
)

// workDir holds what the tests share: the binary, and a copy of deploy/ with secrets in it.
var workDir string

// TestMain runs the tests again in namespaces of their own, if it may. They then have no
// link to the machine's network, and their processes and mounts end when they do.
func TestMain(m *testing.M) {
	var err error
	if workDir = os.Getenv(isolatedVariable); workDir != "" {
		m.Run()
		return
	}
	if workDir, err = os.MkdirTemp("", "tagshard-check-"); err != nil {
		panic(err)
	}
	status := 0
	unshare := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if runtime.GOOS != "linux" || exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		status = m.Run()
	} else if err := errors.Join(build(), rerun(unshare)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	_ = os.RemoveAll(workDir)
	os.Exit(status)
}

func rerun(unshare []string) error {
	cmd := exec.Command("unshare", append(unshare, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"="+workDir), os.Stdout, os.Stderr
	return cmd.Run()
}

// build heeds CGO_ENABLED. At 0 it makes the image's static binary, but shares no cache with other tests.
func build() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary(), "./cmd/tagshard")
	cmd.Dir, cmd.Stderr = "../..", os.Stderr
	return cmd.Run()
}

func binary() string { return filepath.Join(workDir, "tagshard") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func skip(t *testing.T, reason any) {
	t.Helper()
	if os.Getenv("TAGSHARD_CHECK_ALL") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func needTool(t *testing.T, name string) (path string) {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		skip(t, err)
	}
	return path
}

// run returns the output of a command that must succeed.
func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), needTool(t, tool), args...)
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, failure.Stderr)
	}
	must(t, err)
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Since(began) > patience {
			t.Fatal(err)
		}
	}
}

var prepareOnce = sync.OnceValue(func() error {
	dir := filepath.Join(workDir, "deploy")
	// Not the directory "secrets": those may be a real cluster's.
	for _, folder := range []string{"compose", "monitoring"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join("..", folder))); err != nil {
			return err
		}
	}
	return makeSecrets(dir)
})

// makeSecrets runs a copy of the script in dir.
func makeSecrets(dir string, hosts ...string) error {
	script := filepath.Join(dir, "make-secrets")
	if err := exec.Command("cp", "../make-secrets", script).Run(); err != nil {
		return err
	}
	if output, err := exec.Command(script, hosts...).CombinedOutput(); err != nil {
		return fmt.Errorf("make-secrets: %w\n%s", err, output)
	}
	return nil
}

// prepared returns a path in the copy of deploy/, where make-secrets has run.
func prepared(t *testing.T, path string) string {
	t.Helper()
	needTool(t, "openssl")
	must(t, prepareOnce())
	return filepath.Join(workDir, "deploy", path)
}
