package faults

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/bench/testbed"
)

const repository = "../.."

// shortRun holds a fault for a few election timeouts, and longer than a call through a node may take.
// Its deadline is generous, since other tests share the processors.
func shortRun() Config {
	return Config{Seed: 1, Hold: 1200 * time.Millisecond, Deadline: 20 * time.Second, Rest: 30 * time.Millisecond}
}

// buildDir holds the executable that the tests share.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "tagshard-build-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	// These tests mostly wait, so go test's default of one for each core would leave the cores idle.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run() // reads the command line, which therefore still decides
}

var buildOnce = sync.OnceValues(func() (string, error) { return build(buildDir) })

func build(dir string, flags ...string) (executable string, err error) {
	// go test reuses a result until a file that the test looked at changes, and does not see what go build reads.
	err = filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != repository && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	executable = filepath.Join(dir, "tagshard.exe") // Windows needs the suffix, and others do not mind
	args := append(append([]string{"build", "-buildvcs=false", "-o", executable}, flags...), repository+"/cmd/tagshard")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return executable, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepare returns a cluster that has not started. If the test fails, its logs stay.
func prepare(t *testing.T, config testbed.Config) *testbed.Cluster {
	t.Helper()
	if config.Isolated {
		if err := testbed.CanIsolate(); err != nil {
			t.Skip(err)
		}
	}
	if config.Executable == "" {
		var err error
		config.Executable, err = buildOnce()
		must(t, err)
	}
	cluster, err := testbed.New(config)
	must(t, err)
	t.Cleanup(func() {
		if err := cluster.CheckLogs(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log("the logs are in", cluster.KeepLogs())
		}
		must(t, cluster.Close())
	})
	return cluster
}

// start returns a healthy cluster.
func start(t *testing.T, config testbed.Config) *testbed.Cluster {
	t.Helper()
	cluster := prepare(t, config)
	must(t, cluster.Start(t.Context()))
	must(t, cluster.Init(t.Context()))
	return cluster
}

// survives runs a round of each fault, with every check.
func survives(t *testing.T, cluster *testbed.Cluster, faults ...fault) []Round {
	t.Helper()
	return survivesDuring(t, cluster, nil, faults...)
}

func survivesDuring(t *testing.T, cluster *testbed.Cluster, during []string, faults ...fault) []Round {
	t.Helper()
	changes, err := chooseChanges(during)
	must(t, err)
	r := newRunner(cluster, shortRun(), changes)
	for _, f := range faults {
		if err := r.round(t.Context(), f); err != nil {
			must(t, history.Save(cluster.KeepLogs(), r.history))
			t.Fatalf("%s: %v", f.name, err)
		}
	}
	must(t, Report{Seed: r.config.Seed, During: during, Rounds: r.rounds}.WriteTable(t.Output()))
	must(t, r.finish(t.Context()))
	return r.rounds
}

func named(t *testing.T, names ...string) []fault {
	t.Helper()
	selected, _, err := choose(names, t.Output())
	must(t, err)
	return selected
}
