package main

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/query/querytest"
)

// debtagsFile lists Debian's packages and their tags. It is not ours to ship.
const debtagsFile = "../../../shared/data/debtags.jsonl"

type debianPackage struct {
	ID      string `json:"content_id"`
	Service string
	Snippet string
	Tags    []string
}

func readDebtags(t *testing.T) (packages []debianPackage) {
	data, err := os.ReadFile(debtagsFile)
	if err != nil {
		t.Skip(err)
	}
	for line := range bytes.Lines(data) {
		var p debianPackage
		if err := json.Unmarshal(line, &p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

func TestQueriesOverRealDataMatchAScanAcrossRestarts(t *testing.T) {
	packages, dir := readDebtags(t), t.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	// The first kill comes straight after the import, while the index is still being written.
	stop := startDevProcess(t, dir)
	succeeds(t, "import", debtagsFile)
	stop(os.Kill)
	for _, signal := range []os.Signal{os.Kill, os.Interrupt, os.Kill} {
		stop = startDevProcess(t, dir)
		compareQueries(t, random, packages)
		stop(signal)
	}
}

func compareQueries(t *testing.T, random *rand.Rand, packages []debianPackage) {
	sdk, err := client.New([]string{os.Getenv("TAGSHARD_ADDR")})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = sdk.Close() }()
	randomTag := func() string {
		tags := packages[random.IntN(len(packages))].Tags
		return tags[random.IntN(len(tags))]
	}
	for i := range 100 {
		text, matches := querytest.Random(random, randomTag, i%4)
		var want, got []client.Hit
		for _, p := range slices.Backward(packages) {
			if matches(p.Tags) {
				want = append(want, client.Hit{ID: p.ID, Service: p.Service, Snippet: p.Snippet})
			}
		}
		query := client.Query{Text: text, Limit: 1000, Strong: i%3 == 0}
		for hit, err := range sdk.SearchAll(t.Context(), query) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, hit)
		}
		if count, err := sdk.Count(t.Context(), query); err != nil || count != int64(len(want)) || !slices.Equal(got, want) {
			t.Fatalf("%s: %d hits, count %d and error %v; a scan finds %d", text, len(got), count, err, len(want))
		}
	}
}
