package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestBackupAndRestoreCommands(t *testing.T) {
	dir := t.TempDir()
	path, damaged := filepath.Join(dir, "tags.backup"), filepath.Join(t.TempDir(), "damaged")
	stop := startDev(t, "--data", t.TempDir(), "--groups", "3")
	succeeds(t, "tag", "PROJ-1", "bug", "dark mode")
	want, piped := succeeds(t, "export"), succeeds(t, "admin", "backup", "-")
	if err := os.WriteFile(path, []byte("an older backup"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := succeeds(t, "admin", "backup", path); !strings.HasPrefix(got, "Backed up 1 item and 2 tags in 1 namespace") {
		t.Errorf("backup printed %q", got)
	}
	fails(t, "not a regular file", "admin", "backup", dir)
	fails(t, "not empty", "admin", "restore", path)
	succeeds(t, "admin", "restore", "--dry-run", path)
	stop()

	fails(t, "no answer", "admin", "backup", path) // the restore below shows that it spared the file
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("the directory holds %v, %v", files, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file is %v, %v", info, err)
	}
	if err := os.WriteFile(damaged, []byte(piped[:len(piped)-10]), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, "-"} {
		stop = startDev(t, "--data", t.TempDir(), "--groups", "1")
		fails(t, "truncated", "admin", "restore", damaged)
		succeeds(t, "admin", "restore", "--dry-run", path)
		prints(t, "", "export")
		if got := shell(t, piped, "admin", "restore", "--json", name); got.status != 0 || !strings.Contains(got.stdout, `"items":1`) {
			t.Errorf("restore %s: %+v", name, got)
		}
		prints(t, want, "export")
		stop()
	}
}
