package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench"
)

func TestLinks(t *testing.T) {
	list := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(list, []byte("0.0.0.0 Bad.example\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	prints(t, "bad.example\n", "links", "blocklist", list)
	dev := []string{"dev", "--listen", "127.0.0.1:0", "--data", t.TempDir()}
	fails(t, "--blocklist.*no such file", append(dev, "--blocklist", list+"2")...)
	fails(t, "--public-url.*http://", append(dev, "--public-url", "sho.example")...)
	startDev(t, "--data", t.TempDir(), "--blocklist", list, "--public-url", "https://sho.example")

	user := strings.Fields(succeeds(t, "links", "accounts", "create", "ada@example.org"))[2]
	short := strings.TrimSpace(succeeds(t, "links", "create", "--user", user, "https://example.org/", "docs"))
	if !strings.HasPrefix(short, "https://sho.example/s/") {
		t.Errorf("the short URL is %q", short)
	}
	prints(t, succeeds(t, "links", "popular"), "links", "show", short)
	prints(t, "docs\n", "tags", "link:"+codeOf(short))
	fails(t, "no account.*--any-user", "links", "create", "--user", "guest", "https://example.org/")
	fails(t, "names no user.*--user ID", "links", "create", "https://example.org/")
	fails(t, "blocklist", "links", "create", "--user", user, "https://bad.example/")
	account := `{"user_id":"` + user + `","email":"ada@example.org","blocked":true,"links_made":1}` + "\n"
	prints(t, account, "links", "accounts", "show", "--json", user)
	prints(t, strings.Replace(account, "true", "false", 1), "links", "accounts", "unblock", "--json", user)
	succeeds(t, "links", "delete", "--user", user, short)
	fails(t, "no link", "links", "show", short)

	var measured bench.LinkReport
	if err := json.Unmarshal([]byte(succeeds(t, "bench", "links", "--links", "20", "--callers", "2", "--duration", "50ms", "--json")), &measured); err != nil {
		t.Fatal(err)
	}
	if len(measured.Results) != 4 || measured.Results[0].Count != 20 || measured.Clicks <= 20 || measured.RedirectShare <= 0 {
		t.Errorf("the benchmark reports %+v", measured)
	}
}
