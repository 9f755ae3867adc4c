package links

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTagIndexDoesNotImportLinks(t *testing.T) {
	const module = "github.com/tagshard/tagshard/"
	for pkg, want := range map[string]bool{"router": false, "node": false, "router/server": true} {
		dependencies, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+pkg).Output()
		if got := strings.Contains(string(dependencies), module+"router/links"); err != nil || got != want {
			t.Errorf("%s imports links: %t, want %t (%v)", pkg, got, want, err)
		}
	}
}
