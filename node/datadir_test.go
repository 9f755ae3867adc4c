package node

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestNewerOrForeignDirectoryIsRefusedUntouched(t *testing.T) {
	for _, refused := range []struct{ file, text, message string }{
		{"FORMAT", "tagshard data format 4\n", "has data format 4"},
		{"FORMAT", "tagshard data format 1\n", "has data format 1"},
		{"FORMAT", "something else\n", "not a tagshard data directory"},
		{"thesis.txt", "draft", `it holds "thesis.txt"`},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, refused.file), []byte(refused.text), 0o600); err != nil {
			t.Fatal(err)
		}
		before := contents(t, dir)
		if _, err := OpenAlone(t.Context(), Config{Dir: dir}, 0); err == nil || !strings.Contains(err.Error(), refused.message) {
			t.Errorf("%q: got %v, want %q", refused.text, err, refused.message)
		}
		if after := contents(t, dir); !maps.Equal(after, before) {
			t.Errorf("%q: the directory now holds %v", refused.text, after)
		}
	}
}

func TestDirectoryKeepsItsGroupsAndHasOneUser(t *testing.T) {
	config := Config{Dir: filepath.Join(t.TempDir(), "new", "data")}
	for _, groups := range []int{3, 0} {
		n, err := OpenAlone(t.Context(), config, groups)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(n.Cluster().Known().ShardGroups()); got != 3 {
			t.Errorf("got %d groups, want 3", got)
		}
		if _, err := OpenAlone(t.Context(), config, 0); err == nil || !strings.Contains(err.Error(), "another tagshard") {
			t.Errorf("opening it twice gave %v", err)
		}
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := OpenAlone(t.Context(), config, 4); err == nil || !strings.Contains(err.Error(), "3 shard groups, not the 4") {
		t.Errorf("asking for other groups gave %v", err)
	}
}
