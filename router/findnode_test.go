package router

import (
	"testing"

	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

func TestFindNode(t *testing.T) {
	layout := &wire.Layout{
		Groups:  []*wire.Layout_Group{{Replicas: []string{"holder/2", "wiped/1"}}},
		Drained: []string{"forgotten/1"}, Removed: []string{"removed/1"},
	}
	members := []cluster.Member{{ID: "holder/1"}, {ID: "holder/2"}, {ID: "removed/1", Up: true}, {ID: "wiped/2", Up: true}}
	for name, want := range map[string]string{"holder": "holder/2", "wiped": "wiped/2", "forgotten": "forgotten/1", "removed": "", "": ""} {
		if got := findNode(layout, members, name); got != want {
			t.Errorf("%q is found as %q, want %q", name, got, want)
		}
	}
}
