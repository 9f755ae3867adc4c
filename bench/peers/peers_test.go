package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/bench"
)

func TestTheBestPeerIsChosenForEachRow(t *testing.T) {
	rates := func(name string, attach, page float64) outcome {
		return outcome{
			contender: contender{name: name, ours: name == "tagshard"},
			results:   map[string]bench.Result{"attach": {PerSecond: attach}, "and2-page": {PerSecond: page}, "empty": {PerSecond: 1}},
		}
	}
	r := report{outcomes: []outcome{rates("a", 40, 10), rates("tagshard", 50, 80), rates("b", 30, 20)}, failed: []string{"c"}}
	if got, want := r.comparisons(), []comparison{{"and2-page", 80, 20, "b"}, {"attach", 50, 40, "a"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	var table strings.Builder
	if err := r.write(&table); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`and2-page +10 +80 +20 +b +4.00 +5 +below`, `attach +40 +50 +30 +a +1.25 +1 +met`, `c failed`} {
		if !regexp.MustCompile(want).MatchString(table.String()) {
			t.Errorf("want %s in:\n%s", want, &table)
		}
	}
}

func TestFlagRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--only mysql":        `unknown system "mysql"`,
		"--ops page2":         `unknown operation "page2"`,
		"--only redis valkey": "commas",
		"--items 0":           "0 items",
		"--duration 0s":       "duration",
		"--json absent/a":     "no such file",
	} {
		if _, err := parseFlags(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", args, err, want)
		}
	}
}
