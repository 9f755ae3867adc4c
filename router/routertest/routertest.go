// Package routertest starts a router for tests, on a real node: real Raft and real
// Pebble, on a file system in memory.
package routertest

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tagshard/tagshard/node"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/links"
)

// DataDir is where on its file system a node keeps its data.
const DataDir = "data"

// New returns a router on an empty cluster. Both stop when the test ends.
func New(t testing.TB) *router.Router {
	t.Helper()
	r, _ := Open(t, node.Config{FS: vfs.NewMem()}, 0)
	return r
}

// Open is New for a given node. Calling stop ends both early.
func Open(t testing.TB, config node.Config, groups int) (r *router.Router, stop func()) {
	t.Helper()
	if config.Dir == "" {
		config.Dir = DataDir
	}
	if config.Logger == nil {
		config.Logger = errorLog(t)
	}
	n, err := node.OpenAlone(t.Context(), config, groups)
	if err != nil {
		t.Fatal(err)
	}
	r = router.New(n.Cluster(), links.RunJob)
	stop = func() {
		r.Close()
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(stop)
	return r, stop
}
