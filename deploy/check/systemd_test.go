package check_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const unitFile = "../systemd/tagshard.service"

// settings returns the values that the unit gives a key, with its specifiers filled in.
func settings(t *testing.T, key string) (values []string) {
	unit := strings.NewReplacer("%S", "/var/lib", "%d", "/run/credentials").Replace(read(t, unitFile))
	for line := range strings.Lines(unit) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

func TestUnitIsValidAndConfined(t *testing.T) {
	t.Parallel()
	// verify insists that the program exists.
	program := strings.Fields(settings(t, "ExecStart")[0])[0]
	unit := filepath.Join(t.TempDir(), "tagshard.service")
	must(t, os.WriteFile(unit, []byte(strings.Replace(read(t, unitFile), program, needTool(t, "true"), 1)), 0o644))
	needTool(t, "systemd-analyze")
	// Without this option it reports a misspelt key, and succeeds.
	run(t, "systemd-analyze", "verify", "--recursive-errors=no", unit)
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

func TestUnitsCommandServes(t *testing.T) {
	t.Parallel()
	n, https := newNetwork(t), newCaller(t)
	var c *container
	for _, id := range []string{"a", "b", "c"} {
		c = newContainer(t, n.addHost(id+".internal"), "61234:61234")
		c.args, c.env = strings.Fields(settings(t, "ExecStart")[0]), settings(t, "Environment")
		c.install(binary(), c.args[0])
		c.addVolume(path.Join("/var/lib", settings(t, "StateDirectory")[0]))
		for line := range strings.Lines(strings.Replace(read(t, "../systemd/node.env"), "_ID=a", "_ID="+id, 1)) {
			if !strings.HasPrefix(line, "#") {
				c.env = append(c.env, strings.TrimSpace(line))
			}
		}
		for _, credential := range settings(t, "LoadCredential") {
			name, source, _ := strings.Cut(credential, ":")
			c.write("/run/credentials/"+name, read(t, prepared(t, "secrets/"+path.Base(source))), 0o440)
		}
		c.start()
	}
	https.foundAndUse(t, "https://"+c.host.ip+":7070")
	must(t, c.stop())
}
