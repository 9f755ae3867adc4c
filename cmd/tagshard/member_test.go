package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each of these is refused before anything is bound off loopback.
func TestUnsafeMembersRefuseToStartAndShowTheFix(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	for _, flag := range []string{"LISTEN", "PEER", "GOSSIP"} {
		t.Setenv("TAGSHARD_"+flag, "127.0.0.1:0")
	}
	strong := strings.Repeat("s", 32)
	for _, command := range [][]string{{"router"}, {"node", "--id", "a", "--data", dir}} {
		refuses := func(secret, adminKey, pattern string, flags ...string) {
			t.Helper()
			t.Setenv(secretVariable, secret)
			t.Setenv(adminKeyVariable, adminKey)
			fails(t, pattern, append(command, flags...)...)
		}
		refuses("", "", "TAGSHARD_SECRET", "--listen", ":0")
		refuses("", "", "TAGSHARD_SECRET", "--listen", ":0", "--plaintext")
		refuses("", strong, "TAGSHARD_SECRET")
		refuses("short", "", "16")
		refuses(strong, "short", "16")
		refuses(strong, strong, "--tls-cert.*--plaintext", "--listen", ":0")
		refuses(strong, strong, "together", "--tls-cert", "cert.pem")
		if _, err := os.Stat(dir); err == nil {
			t.Error("a refused command created the data directory")
		}
	}
}

func TestADirectoryBelongsToOneNode(t *testing.T) {
	dir := t.TempDir()
	startDev(t, "--data", dir)()
	t.Setenv("TAGSHARD_LISTEN", "127.0.0.1:0")
	fails(t, `data of node \(dev\), not a`, "node", "--id", "a", "--data", dir)
	fails(t, "cannot name a node", "node", "--id", "a/b", "--data", dir)
	fails(t, "--id NAME and --data DIR", "node", "--data", dir)
}
