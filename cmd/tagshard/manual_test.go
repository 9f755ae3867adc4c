//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const checkout = "../.."

var installed = flag.String("installed", "", "the absolute path of a tagshard for TestManual to run, in place of the test binary")

// prelude makes any failure end the script. Its serve stands for another terminal: it stops
// the last server, starts this one, waits for its welcome, and takes the variables that it prints.
const prelude = `set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
export TAGSHARD_ADDR=127.0.0.1:7070 TAGSHARD_LISTEN=127.0.0.1:7070 TAGSHARD_DRAIN_WAIT=0s
curl() { command curl --disable --noproxy '*' --fail --silent --show-error "$@"; }
serve() {
	if [ -n "${server-}" ]; then kill $server; wait $server; fi
	: > welcome
	"$@" > welcome &
	server=$!
	until grep -qE 'is ready at|^export TAGSHARD_ADDR' welcome; do kill -0 $server; sleep 0.05; done
	eval "$(grep '^export ' welcome)"
}
`

const goProgram = `package main

import (
	"context"
	"fmt"
	"log"

	"github.com/tagshard/tagshard/client"
)

var _ = fmt.Sprint

func main() {
	if err := example(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func example(ctx context.Context) error {
%s
	return nil
}
`

// usualPort matches the thousands of the pages' loopback ports, which are all from 7000 to 7999.
var usualPort = regexp.MustCompile(`(localhost|127\.0\.0\.1):7`)

// TestManual runs the examples of each page in order, in one shell and an empty directory.
func TestManual(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(checkout + "/docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	readme := readPage(t, checkout+"/README.md")
	for _, path := range append(pages, checkout+"/README.md") {
		page := filepath.Base(path)
		if page != "README.md" && !strings.Contains(readme, "(docs/"+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			if err := followPage(t, page, readPage(t, path)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestManualCanFail(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"    tagshard serach bug":                          "unknown command",
		"    tagshard bench --itemz 5":                     "unknown flag",
		"Run `tagshard admin rebalanse`.":                  "rebalanse",
		"    terraform apply":                              "notRun",
		"```bash\ntagshard version\n```":                   "unknown language",
		"```go\n_ = client.Missing\n```":                   "undefined",
		"    tagshard dev\n    tagshard search '(bug'":     "never closed",
		"    tagshard dev\n    curl localhost:7070/v1/nil": "404",
	} {
		if err := followPage(t, "wrong.md", source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with %q", source, err, want)
		}
	}
}

func readPage(t *testing.T, path string) string {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

func followPage(t *testing.T, page, source string) error {
	examples, err := readExamples(page, []byte(source))
	if err != nil {
		return err
	}
	dir, onFreePorts := t.TempDir(), freePorts(t)
	var steps []string
	for _, e := range examples {
		if err := e.checkUsage(); err != nil {
			return fmt.Errorf("%s: %w", e.text, err)
		}
		if e.kind == mention {
			continue
		}
		if reason := whyNotRun(page, e); reason != "" {
			t.Logf("not run, since %s: %s", reason, e.text)
			continue
		}
		for _, given := range givens {
			if given.page == page && strings.HasPrefix(e.text, given.before) && !slices.Contains(steps, given.script) {
				steps = append(steps, given.script)
			}
		}
		step, err := e.step(t, onFreePorts)
		if err != nil {
			return fmt.Errorf("%s: %w", e.text, err)
		}
		steps = append(steps, step)
	}
	if len(steps) == 0 {
		return nil
	}
	return runScript(t, dir, onFreePorts(prelude+"set -v\n"+strings.Join(steps, "\n")))
}

func whyNotRun(page string, e example) string {
	for _, rule := range notRun {
		if cmp.Or(rule.page, page) == page && cmp.Or(rule.section, e.section) == e.section && startsWithAny(e.text, rule.starts) {
			return rule.reason
		}
	}
	return ""
}

// step returns the shell that runs an example.
func (e example) step(t *testing.T, onFreePorts func(string) string) (string, error) {
	if e.kind == goStatements {
		program := filepath.Join(t.TempDir(), "example")
		if err := os.WriteFile(program+".go", fmt.Appendf(nil, goProgram, onFreePorts(e.text)), 0o600); err != nil {
			return "", err
		}
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, program+".go").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return "'" + program + "'", nil
	}
	for _, words := range e.calls {
		if !slices.Contains(programs, words[0]) {
			return "", fmt.Errorf("%s is not among the programs to run; add it there, or list the command in notRun", words[0])
		}
	}
	if startsWithAny(e.text, []string{"tagshard dev", "tagshard local"}) {
		return "serve " + strings.TrimSuffix(e.text, "&"), nil
	}
	return e.text, nil
}

// freePorts finds a thousand, below the ephemeral ports, in which those that the pages use are free.
// It holds the first, so that no other page takes the same, and returns what moves a text's ports there.
func freePorts(t *testing.T) func(string) string {
	for _, n := range rand.Perm(22) {
		thousands := 10 + n
		claim, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d000", thousands))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		taken := slices.ContainsFunc([]int{70, 170, 171, 172, 270, 271, 272, 370, 371, 372}, func(port int) bool {
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d%03d", thousands, port))
			return err != nil || listener.Close() != nil
		})
		if !taken {
			return func(text string) string { return usualPort.ReplaceAllString(text, fmt.Sprint("$1:", thousands)) }
		}
	}
	t.Fatal("found no free ports")
	return nil
}

func runScript(t *testing.T, dir, script string) error {
	for _, tool := range []string{"bash", "curl", "jq", "openssl"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bin := t.TempDir()
	if err := errors.Join(os.Symlink(cmp.Or(*installed, self), bin+"/tagshard"), os.WriteFile(bin+"/page.sh", []byte(script), 0o600)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", bin+"/page.sh")
	bash.Dir, bash.Env = dir, []string{asCommand + "=1", "PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	bash.SysProcAttr, bash.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 15*time.Second
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGTERM) }
	output, err := bash.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w, after:\n%s", err, output)
	}
	t.Logf("%s", output)
	return nil
}
