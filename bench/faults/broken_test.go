package faults

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench/history"
	"github.com/tagshard/tagshard/internal/cluster"
	"github.com/tagshard/tagshard/internal/wire"
)

// A check is only worth something if it fails on a product that is wrong. Each test here removes one safeguard.
var brokenBuilds = flag.Bool("broken", false, "build the product without each of its safeguards, and see that the checks fail")

// overlay returns the go flag that replaces one piece of a file's text. Without -broken
// it skips the test, but only after finding that text, so that these tests cannot go stale unseen.
func overlay(t *testing.T, file, sound, broken string) string {
	t.Helper()
	original, err := filepath.Abs(filepath.Join(repository, file))
	must(t, err)
	source, err := os.ReadFile(original)
	must(t, err)
	if strings.Count(string(source), sound) != 1 {
		t.Fatalf("%s no longer has one %q to break", original, sound)
	}
	if !*brokenBuilds {
		t.Skip("needs -broken, since it makes a build of its own")
	}
	dir := t.TempDir()
	edited, listing := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(edited, []byte(strings.Replace(string(source), sound, broken, 1)), 0o600))
	replacement, err := json.Marshal(map[string]any{"Replace": map[string]string{original: edited}})
	must(t, err)
	must(t, os.WriteFile(listing, replacement, 0o600))
	return "-overlay=" + listing
}

func buildBroken(t *testing.T, overlay string) string {
	t.Helper()
	executable, err := build(t.TempDir(), overlay)
	must(t, err)
	return executable
}

// failsWith runs another package's test on a broken build. It must fail with the given complaint, and not just any.
func failsWith(t *testing.T, overlay, pkg, test, complaint string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", "test", overlay, "-count=1", "-vet=off", "-run=^"+test+"$", repository+"/"+pkg).CombinedOutput()
	found := regexp.MustCompile(complaint).Find(output)
	if err == nil || found == nil {
		t.Fatalf("%s ended with %v, want a failure that matches %q:\n%s", test, err, complaint, output)
	}
	t.Logf("%s failed with: %s", test, found)
}

func TestALogWithoutItsFsyncIsCaught(t *testing.T) {
	failsWith(t, overlay(t, "raftlog/grouplog.go", "l.store.write(pebble.Sync,", "l.store.write(pebble.NoSync,"),
		"router", "TestPowerLossLosesNoAcknowledgedWrite", `lost \d+ acknowledged taggings`)
}

func TestAReadWithoutItsBarrierIsCaught(t *testing.T) {
	needsSignals(t)
	// A stale read takes some luck. The run ends at the first.
	config := shortRun()
	config.Faults, config.Count = []string{"pause"}, 20
	config.Executable = buildBroken(t, overlay(t, "node/serve.go",
		"r.log.BarrierWith(ctx, raftlog.Witness{ID: request.WitnessSeat, Term: request.WitnessTerm})", "error(nil)"))
	report, err := Run(t.Context(), config, t.Output())
	if !errors.Is(err, history.ErrNotLinearizable) {
		t.Fatalf("got %v, want a history that is not linearizable", err)
	}
	must(t, os.RemoveAll(report.Evidence))
}

// The inbox is what makes a repeated or late delivery harmless.
func TestARelayWithoutItsSequenceCheckIsCaught(t *testing.T) {
	for _, hop := range []string{"Cards", "Changes"} {
		t.Run(hop, func(t *testing.T) {
			marks := "marks[mark." + hop + "]"
			failsWith(t, overlay(t, "shard/group.go", "g.inboxes[mark."+hop+"].Take("+marks+")", marks),
				"shard", "TestIndexEqualsItemsWhateverTheDeliveries", `term \d+: stripes have .*`)
		})
	}
}

func TestAMoveWithoutItsEpochCheckIsCaught(t *testing.T) {
	err := afterLateSteps(t, buildBroken(t, overlay(t, "shard/slot/slot.go", "case epoch < o.epoch:", "case false:")))
	if refused, ok := errors.AsType[*cluster.Error](err); !ok || refused.Last.Reason != wire.Refusal_WRONG_GROUP {
		t.Errorf("got %v, want slots that have lost their owner", err)
	}
}
