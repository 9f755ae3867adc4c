package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTagAndSearch(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	prints(t, "bug\ndark mode\n", "tag", "a", "bug", "dark mode")
	prints(t, "bug\nwontfix\nui\n", "tag", "b", "BUG", "wontfix", "ui")
	prints(t, "bug\nwontfix\n", "untag", "b", "ui")
	prints(t, "bug\ndark mode\n", "tags", "a")
	prints(t, "", "tags", "unknown")

	prints(t, "b\na\n", "search", "bug")
	prints(t, "a\n", "search", "bug", "AND", `"dark mode"`)
	prints(t, "a\n", "search", "--", "-wontfix", "bug")
	prints(t, "a\n", "search", "--limit", "1", "--page", "2")
	prints(t, "b\na\n", "search", "--limit", "1", "--all")
	prints(t, "2\n", "search", "--count", "bug")
	prints(t, "0\n", "search", "--count", "--namespace", "other")

	first := shell(t, "", "search", "--limit", "1")
	_, cursor, _ := strings.Cut(first.stderr, "--page ")
	prints(t, "a\n", "search", "--limit", "1", "--page", strings.TrimSuffix(cursor, ", or --all.\n"))
	if got := shell(t, "", "search", "bgu"); got.status != 0 || !strings.Contains(got.stderr, `no tag named "bgu"`) {
		t.Errorf("a misspelled tag: %+v", got)
	}
	fails(t, `\d`, "search", "bug AND (")
	fails(t, "empty", "tag", "a", " ")
}

func TestJSON(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	var item itemJSON
	if err := json.Unmarshal([]byte(succeeds(t, "--json", "tag", "a", "bug")), &item); err != nil || item.Tags[0].Name != "bug" {
		t.Fatalf("got %+v, error %v", item, err)
	}
	t.Setenv("TAGSHARD_JSON", "true")
	const hit = `{"content_id":"a","service":"","snippet":""}`
	prints(t, `{"content_items":[`+hit+`],"unknown_tags":[]}`+"\n", "search", "--strong=false", "--token", item.Token, "bug")
	prints(t, `{"content_items":[],"unknown_tags":["x"]}`+"\n", "search", "x")
	prints(t, hit+"\n", "search", "--all")
	prints(t, `{"count":1}`+"\n", "search", "--count")
	prints(t, `{"content_id":"b","service":"","scope":"","snippet":"","version":0,"tags":[]}`+"\n", "tags", "b")
	prints(t, "bug\n", "tags", "a", "--json=false")
}

func TestImportThenExport(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	file := filepath.Join(t.TempDir(), "items.jsonl")
	lines := `{"content_id": "a", "tags": ["x", "y"]}` + "\nnonsense\n" + `{"content_id": "b", "tags": ["x"]}`
	if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	got := shell(t, "", "import", file)
	if got.status != 1 || got.stdout != "Imported 2 items with 3 taggings.\n" || !strings.HasPrefix(got.stderr, file+" line 2: ") {
		t.Errorf("import: %+v", got)
	}
	prints(t, "b\na\n", "search", "x")

	succeeds(t, "tag", "c", "z", "--user", "alice")
	exported := succeeds(t, "export", "--format", "jsonl")
	if got := shell(t, exported, "import", "-", "--namespace", "copy"); got.status != 0 || got.stderr != "" || !strings.Contains(exported, "alice") {
		t.Errorf("import of %q: %+v", exported, got)
	}
	prints(t, exported, "export", "--namespace", "copy")
	fails(t, "directory", "import", t.TempDir())
	fails(t, "use jsonl", "export", "--format", "xml")
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	const escaped = `\u001b[2J\u009b\u202e\n\té`
	shell(t, `{"content_id": "a", "snippet": "`+escaped+`"}`, "import", "-")
	prints(t, "a\t\t"+escaped+"\n", "search")
	prints(t, `{"content_id":"a","service":"","snippet":"`+escaped+`"}`+"\n", "search", "--all", "--json")
	fails(t, `\\u001b`, "import", filepath.Join(t.TempDir(), "\x1b[2J"))
}

func TestMistakesSayWhatToDo(t *testing.T) {
	stop := startDev(t, "--data", t.TempDir())
	stop()
	fails(t, "tagshard search -- -wontfix", "search", "-wontfix")
	fails(t, "Usage: tagshard tag ITEM NAME", "tag", "a")
	fails(t, "Did you mean.*search", "serach")
	fails(t, "tagshard tags --help", "tags", "--bogus")
	fails(t, "HOST:PORT", "tags", "a", "--addr", "nowhere")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	var stderr strings.Builder
	if run(ctx, []string{"tags", "a"}, nil, io.Discard, &stderr) == 0 || !strings.Contains(stderr.String(), "tagshard dev") {
		t.Errorf("with no server: %q", stderr.String())
	}

	t.Setenv("TAGSHARD_LIMIT", "many")
	fails(t, "TAGSHARD_LIMIT", "search")
}

func TestVersion(t *testing.T) {
	if got := succeeds(t, "version"); !strings.HasPrefix(got, "tagshard ") {
		t.Errorf("version printed %q", got)
	}
}
