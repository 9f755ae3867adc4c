// These tests keep the repository's layers apart. They look at non-test code only.
package tagshard_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePrefix = "github.com/tagshard/tagshard/"

// layers lists the folders from the top down. A package belongs to the first
// that holds it, and may import its own layer and those below.
var layers = []string{"cmd", "bench", "client", "router", "node", "shard", "raftlog", "internal/cluster", "internal"}

// Replicas of a state machine must compute the same state from the same log.
var (
	nondeterministicPackages = []string{"net", "math/rand", "crypto/rand"}
	clockFunctions           = []string{"Now", "Since", "Until"}
)

// serverLibraries stay out of programs that only use the SDK.
var serverLibraries = []string{"github.com/hashicorp/raft", "github.com/cockroachdb/pebble"}

func TestSourceKeepsToItsLayer(t *testing.T) {
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return filepath.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			for _, violation := range violations(t, filepath.ToSlash(name), nil) {
				t.Errorf("%s %s", name, violation)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRulesCanFail(t *testing.T) {
	imports := func(folder string) string { return "import _ " + strconv.Quote(modulePrefix+folder) }
	for _, c := range []struct {
		folder, source string
		allowed        bool
	}{
		{"cmd/tagshard", imports("bench"), true},
		{"bench", imports("client"), true},
		{"router/server", imports("router"), true},
		{"node", imports("raftlog"), true},
		{"internal/cluster", imports("internal/api"), true},
		{"node", `import ("net"; "time"); var _ = time.Now()`, true},
		{"shard", `import "time"; var _ time.Duration`, true},

		{"client", imports("bench/workload"), false},
		{"router", imports("client"), false},
		{"node/relay", imports("router"), false},
		{"shard/item", imports("node"), false},
		{"raftlog", imports("shard"), false},
		{"internal/cluster", imports("raftlog"), false},
		{"internal/clustering", imports("internal/cluster"), false},
		{"util", "", false},
		{"cmd/tagshard", imports("util"), false},
		{"shard", `import "net/http"`, false},
		{"shard/item", `import "math/rand/v2"`, false},
		{"shard/item", `import "crypto/rand"`, false},
		{"shard/item", `import "time"; var _ = time.Now()`, false},
		{"shard/item", `import clock "time"; var _ = clock.Since`, false},
	} {
		found := violations(t, c.folder+"/example.go", "package example; "+c.source)
		if allowed := len(found) == 0; allowed != c.allowed {
			t.Errorf("%s with %s: allowed = %t, want %t %q", c.folder, c.source, allowed, c.allowed, found)
		}
	}
}

func TestClientLinksNoServerLibrary(t *testing.T) {
	if linked := linkedServerLibraries(t, "./client"); len(linked) > 0 {
		t.Errorf("the SDK links %q", linked)
	}
	if linked := linkedServerLibraries(t, "./raftlog"); !slices.Equal(linked, serverLibraries) {
		t.Errorf("in raftlog the check finds only %q, want %q", linked, serverLibraries)
	}
}

// violations lists the rules that one file breaks. A nil source is read from disk.
func violations(t *testing.T, name string, source any) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	folder := path.Dir(name)
	layer := firstHolding(layers, folder)
	if layer < 0 {
		return []string{fmt.Sprintf("is in none of the layers %q", layers)}
	}
	var found []string
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		if local, ok := strings.CutPrefix(imported, modulePrefix); ok && firstHolding(layers, local) < layer {
			found = append(found, fmt.Sprintf("imports %s, which is not at or below %s", local, layers[layer]))
		}
		if layers[layer] != "shard" {
			continue
		}
		if firstHolding(nondeterministicPackages, imported) >= 0 {
			found = append(found, fmt.Sprintf("imports %s, but must be deterministic", imported))
		}
		if imported == "time" && readsClock(file, spec) {
			found = append(found, "reads the clock, but must be deterministic")
		}
	}
	return found
}

func readsClock(file *ast.File, timeImport *ast.ImportSpec) bool {
	qualifier := "time"
	if timeImport.Name != nil {
		qualifier = timeImport.Name.Name
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(clockFunctions, selector.Sel.Name) {
			if ident, ok := selector.X.(*ast.Ident); ok && ident.Name == qualifier {
				return true
			}
		}
	}
	return false
}

func linkedServerLibraries(t *testing.T, pkg string) []string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg)
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatalf("%s: %v", list, err)
	}
	dependencies := strings.Fields(string(output))
	return slices.DeleteFunc(slices.Clone(serverLibraries), func(library string) bool {
		return !slices.ContainsFunc(dependencies, func(dependency string) bool { return holds(library, dependency) })
	})
}

// firstHolding returns the index of the first tree that holds pkg, or -1.
func firstHolding(trees []string, pkg string) int {
	return slices.IndexFunc(trees, func(tree string) bool { return holds(tree, pkg) })
}

func holds(tree, pkg string) bool { return strings.HasPrefix(pkg+"/", tree+"/") }
