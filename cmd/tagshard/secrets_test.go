package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretsComeFromFiles(t *testing.T) {
	strong, file := strings.Repeat("s", 32), filepath.Join(t.TempDir(), "secret")
	t.Setenv("TAGSHARD_LISTEN", "127.0.0.1:0")
	t.Setenv("TAGSHARD_GOSSIP", "127.0.0.1:0")
	write := func(content string) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv(metricsKeyVariable, strong)
	fails(t, "TAGSHARD_METRICS_KEY is set, but without a secret", "router")

	t.Setenv(secretVariable+"_FILE", file)
	fails(t, "TAGSHARD_SECRET_FILE: open", "router")
	write("\n")
	fails(t, "is empty", "router")
	write(strong + "\n")
	fails(t, "TAGSHARD_METRICS_KEY must differ", "router")
	t.Setenv(metricsKeyVariable, "short")
	fails(t, "TAGSHARD_METRICS_KEY: .*16", "router")

	t.Setenv(metricsKeyVariable, "")
	if got, err := readSecrets(); err != nil || got != (secrets{cluster: strong}) {
		t.Errorf("got %+v, error %v", got, err)
	}
	t.Setenv(secretVariable, strong)
	fails(t, "not both", "router")
}

func TestLogFlagsAreChecked(t *testing.T) {
	t.Setenv("TAGSHARD_LISTEN", "127.0.0.1:0")
	t.Setenv("TAGSHARD_GOSSIP", "127.0.0.1:0")
	fails(t, "text or json", "router", "--log-format", "xml")
	fails(t, "debug, info, warn or error", "router", "--log-level", "loud")
}
