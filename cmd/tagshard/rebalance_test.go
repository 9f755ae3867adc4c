package main

import (
	"regexp"
	"testing"
)

func printsLike(t *testing.T, pattern string, args ...string) {
	t.Helper()
	if got := succeeds(t, args...); !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("tagshard %q printed %q, want a match of %q", args, got, pattern)
	}
}

func TestRebalanceCommands(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "tag", "a", "x")
	prints(t, "Nothing would move.\n", "admin", "rebalance", "--dry-run")
	printsLike(t, `^MOVE +FROM +TO +BYTES\n128 slots +group 2 +group 1 +\d.*\n$`, "admin", "groups", "1", "--dry-run")
	fails(t, "from 1 to 64", "admin", "groups", "0")
	fails(t, "not a number of groups", "admin", "groups", "many")
	fails(t, "Add a node first", "admin", "drain", "(dev)")
	fails(t, "Add a node first", "admin", "remove", "(dev)")
	fails(t, `no node "z"`, "admin", "undrain", "z")
	fails(t, "--dead-after is 0s", "node", "--id", "a", "--data", t.TempDir(), "--dead-after", "0")

	printsLike(t, `"job": ?"1"`, "admin", "groups", "1", "--detach", "--json")
	printsLike(t, `"state": ?"done"`, "admin", "rebalance", "--json") // it waits for the job before it
	printsLike(t, `\n1 +256 .*\n$`, "admin", "status")
	printsLike(t, `"ok": ?true`, "admin", "verify", "--repair", "--json")
}

func TestHotCommands(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "tag", "a", "x")
	const head = `^TAG +ITEMS +WRITES/S +SPLIT +GROUPS\nx +1 +[\d.]+ +`
	printsLike(t, head+`no +\d\n$`, "admin", "hot", "x")
	printsLike(t, head+`yes +[\d,]+\n$`, "admin", "split", "x")
	printsLike(t, head+`yes +[\d,]+\n$`, "admin", "hot")
	printsLike(t, `"split": ?false`, "admin", "unsplit", "x", "--json")
	fails(t, `"y"`, "admin", "split", "y")
	fails(t, "one tag's name", "admin", "unsplit")
}
