package main

import (
	"bufio"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for commands := []*cobra.Command{newRootCommand()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		if cmd := commands[0]; !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%q has the example %q", cmd.CommandPath(), cmd.Example)
		}
	}
}

func TestCompletion(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	succeeds(t, "tag", "a", "bug", "build", "bu$(x)", "ui")
	succeeds(t, "tag", "b", "burger", "--namespace", "food")
	// The last word is cobra's: 4 offers no files, and 0 does.
	for line, want := range map[string]string{
		"search ui bu":               "bug build :4",
		"tag bu":                     ":4",
		"tag a ui bu":                "bug build :4",
		"untag a ":                   "bug build ui :4",
		"merge ui bu":                "bug build :4",
		"search --namespace food bu": "burger :4",
		"search --namespace ":        "default food :4",
		"popular --period ":          "1h 24h 7d 30d all :4",
		"export --format ":           "jsonl csv :4",
		"import ":                    ":0",
		"search --addr nowhere bu":   ":4",
	} {
		got := strings.Fields(succeeds(t, append([]string{"__complete"}, strings.Split(line, " ")...)...))
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q completes to %q, want %s", line, got, want)
		}
	}
}

func TestRowsAlignOnATerminal(t *testing.T) {
	var screen strings.Builder
	out := &output{stdout: bufio.NewWriter(&screen), aligns: true}
	out.row("日本語", "", "1")
	out.row("a", "", "22")
	out.row("done")
	if err := out.flush(); err != nil || screen.String() != "日本語  1\na       22\ndone\n" {
		t.Errorf("printed %q, error %v", screen.String(), err)
	}
}
