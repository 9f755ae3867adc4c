package main

import (
	"encoding/json"
	"regexp"
	"testing"
)

func TestAdminStatus(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	fails(t, "already initialized", "admin", "init", "--replicas", "1")
	fails(t, "at least 1", "admin", "init", "--groups", "0")
	fails(t, `unknown command "stats"`, "admin", "stats")

	tables := `^The cluster is healthy.*\n\nNODE +STATE.*\n\(dev\) +up +- +- +3 +3\n\nGROUP +SLOTS.*\ncatalog +- +\(dev\).*\n1 .*\n2 .*\n$`
	if got := succeeds(t, "admin", "status"); !regexp.MustCompile(tables).MatchString(got) {
		t.Errorf("admin status printed:\n%s", got)
	}
	var status statusJSON
	err := json.Unmarshal([]byte(succeeds(t, "admin", "status", "--json")), &status)
	if err != nil || !status.Healthy || len(status.Groups) != 2 || status.Groups[0].Slots+status.Groups[1].Slots != 256 {
		t.Errorf("admin status --json: %+v, error %v", status, err)
	}
}
