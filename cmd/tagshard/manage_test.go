package main

import (
	"fmt"
	"strings"
	"testing"
)

func mentions(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := succeeds(t, args...); !strings.Contains(got, want) {
		t.Errorf("tagshard %q printed %q, without %q", args, got, want)
	}
}

func TestManageTagsByName(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "tag", "a", "js", "ecma")
	succeeds(t, "tag", "b", "js")
	fails(t, "merge", "rename", "js", "ecma")
	fails(t, `no tag named "nope"`, "rename", "nope", "x")
	mentions(t, `"name":"javascript"`, "rename", "JS", "javascript", "--json")
	mentions(t, `Would merge "ecma" (1 item) into "javascript" (2 items): 2 items`, "merge", "ecma", "javascript", "--dry-run")
	prints(t, "javascript\necma\n", "tags", "a")
	succeeds(t, "merge", "ecma", "javascript")
	succeeds(t, "synonym", "add", "js", "javascript")
	prints(t, "b\na\n", "search", "js", "ecma")
	fails(t, "is a synonym", "delete-tag", "js")
	succeeds(t, "synonym", "remove", "js")
	prints(t, "", "search", "js")
	mentions(t, "2 items", "delete-tag", "javascript")
	prints(t, "", "tags", "a")
}

func TestDiscover(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	shell(t, `{"content_id": "a", "scope": "web", "tags": ["bug", "ui"]}`+"\n"+`{"content_id": "b", "tags": ["bug"]}`, "import", "-")
	prints(t, "", "popular")
	prints(t, "bug\t2\nui\t1\n", "popular", "--period", "all")
	prints(t, "bug\t1\n", "complete", "bu", "--scopes", "web,app")
	prints(t, "bug\t2\n", "search", "--related", "1")
	prints(t, "a\n", "search", "--scopes", "web")
	prints(t, "", "search", "--scopes", "")
	prints(t, `{"tags":[]}`+"\n", "complete", "bu", "--scopes=", "--json")
	mentions(t, "ui\t", "suggest", "--item", "b")
	prints(t, "a\n", "search", "--scopes", "web", "--scopes", "app")
	t.Setenv("TAGSHARD_SCOPES", "")
	prints(t, "", "search")
}

func TestJobsAndNamespaces(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "admin", "namespaces", "create", "acme")
	prints(t, "NAME  ITEMS\nacme  0\n", "admin", "namespaces")
	fails(t, "unknown command", "admin", "namespaces", "remove", "acme")
	prints(t, `{"job":"1"}`+"\n", "admin", "erase-user", "ana", "--namespace", "acme", "--json")
	mentions(t, "erase_user", "admin", "jobs", "1")
	mentions(t, "Job 1 is", "admin", "jobs", "cancel", "1")
	mentions(t, "admin jobs 2", "admin", "namespaces", "delete", "acme")
	mentions(t, "delete_namespace", "admin", "jobs")
	prints(t, `{"namespaces":[]}`+"\n", "admin", "namespaces", "list", "--json")
}

func TestLoadSynonyms(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "tag", "a", "py")
	succeeds(t, "synonym", "add", "python3", "py")
	file := "synonym,tag\npython3,python\npy,python\n"
	for i := range 20 {
		file += fmt.Sprintf("s%d,t%[1]d\n", i)
	}
	load := func(status int, stdout, stderr string, flags ...string) {
		t.Helper()
		got := shell(t, file, append([]string{"synonyms", "-", "--user", "ana"}, flags...)...)
		if got.status != status || got.stdout != stdout+"\n" || !strings.Contains(got.stderr, stderr) {
			t.Errorf("synonyms %q: %+v", flags, got)
		}
	}
	load(1, "Added 20 synonyms, created 20 tags and merged 0 tags; 0 lines already held.", `line 3: "py" is a tag of its own; --merge`)
	load(0, "Added 0 synonyms, created 1 tag and merged 1 tag; 21 lines already held.", "", "--merge")
	load(0, "Added 0 synonyms, created 0 tags and merged 0 tags; 22 lines already held.", "", "--merge")
	prints(t, "python\n", "tags", "a")
}
