package check_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAlertRules(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "check", "rules", "../monitoring/alerts.yml")
	run(t, "promtool", "test", "rules", "../monitoring/alerts_test.yml")
	run(t, "promtool", "check", "config", "--syntax-only", "../compose/prometheus.yml")
}

func TestMakeSecretsRenewsOnlyTheCertificate(t *testing.T) {
	t.Parallel()
	other, dir := prepared(t, "secrets"), t.TempDir()
	file := func(name string) string { return filepath.Join(dir, "secrets", name) }
	must(t, makeSecrets(dir))
	before := map[string]string{}
	for _, name := range append([]string{"ca.pem", "ca-key.pem"}, memberSecrets...) {
		if before[name] = read(t, file(name)); before[name] == read(t, filepath.Join(other, name)) {
			t.Errorf("two clusters have the same %s", name)
		}
	}
	hosts := []string{"tags.example.com", "10.1.2.3", "::1"}
	must(t, makeSecrets(dir, hosts...))
	if makeSecrets(dir, "a,DNS:b") == nil {
		t.Error("a malformed host was accepted")
	}
	for name, content := range before {
		if changed := read(t, file(name)) != content; changed != (name == "cert.pem") {
			t.Errorf("%s changed: %t", name, changed)
		}
	}
	pair, err := tls.LoadX509KeyPair(file("cert.pem"), file("key.pem"))
	must(t, err)
	for _, host := range append(hosts, "tagshard.tagshard.svc") {
		must(t, pair.Leaf.VerifyHostname(host))
	}
	for _, name := range []string{".", "ca-key.pem"} {
		if info, err := os.Stat(file(name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others, or missing: %v", name, err)
		}
	}
}

func TestLocalCluster(t *testing.T) {
	t.Parallel()
	newNetwork(t) // for its loopback
	scratch := t.TempDir()
	local := exec.CommandContext(t.Context(), binary(), "local")
	local.Env, local.Stderr = []string{"TMPDIR=" + scratch}, t.Output()
	stdout, err := local.StdoutPipe()
	must(t, errors.Join(err, local.Start()))
	var exports string
	for lines := bufio.NewScanner(stdout); !strings.Contains(exports, "TAGSHARD_ADDR") && lines.Scan(); {
		exports += lines.Text() + "\n"
	}
	shell := func(script string) []string { return []string{"-ec", exports + script, binary()} }
	output := run(t, "sh", shell("$0 tag PROJ-1 bug; $0 tags PROJ-1; $0 admin status --json")...)
	if !strings.Contains(output, "bug") || !strings.Contains(output, `"n3"`) {
		t.Errorf("got %s", output)
	}
	if err := execute("sh", shell("TAGSHARD_KEY= $0 tags PROJ-1")...); err == nil || !strings.Contains(err.Error(), "needs an API key") {
		t.Errorf("without a key: %v", err)
	}
	must(t, errors.Join(local.Process.Signal(os.Interrupt), local.Wait()))
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, error %v", left, err)
	}
}
