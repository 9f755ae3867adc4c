package workload

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func jsonLines(t *testing.T, w *Workload) string {
	t.Helper()
	var lines bytes.Buffer
	if err := w.WriteJSONLines(&lines); err != nil {
		t.Fatal(err)
	}
	return lines.String()
}

func TestSpecFixesDataAndOperations(t *testing.T) {
	spec := Spec{Items: 1000, Tags: 300, Seed: 7}
	first, second := Generate(spec), Generate(spec)
	if jsonLines(t, first) != jsonLines(t, second) {
		t.Error("one spec gave two sets of items")
	}
	for kind := Attach; kind <= TagCount; kind++ {
		if a, b := first.Draw(kind, seeded()), second.Draw(kind, seeded()); a != b {
			t.Errorf("one source drew %v and %v", a, b)
		}
	}
	spec.Seed++
	if jsonLines(t, first) == jsonLines(t, Generate(spec)) {
		t.Error("two seeds gave the same items")
	}
}

func TestDistribution(t *testing.T) {
	spec := Reference()
	spec.Items = 200_000
	oracle := NewOracle(Generate(spec))
	near := func(what string, got, want, tolerance float64) {
		t.Helper()
		if math.Abs(got-want) > tolerance {
			t.Errorf("%s = %.4f, want %.4f", what, got, want)
		}
	}

	itemsBySize := map[int]float64{}
	for item := range oracle.itemTags.count() {
		itemsBySize[len(slices.Compact(slices.Clone(oracle.itemTags.at(item))))]++
	}
	for size := 1; size <= maxGeneratedTags; size++ {
		near("share of items with one number of tags", itemsBySize[size]/float64(spec.Items), 0.2, 0.005)
	}
	near("share of items with the top tag", float64(len(oracle.tagItems.at(0)))/float64(spec.Items), 0.1, 0.005)

	// Under Zipf's law, each decade of ranks has 10^(1-exponent) times the taggings of the last.
	taggings := func(from, to int) float64 { return float64(oracle.tagItems.starts[to] - oracle.tagItems.starts[from]) }
	near("exponent", 1-math.Log10(taggings(1000, 10_000)/taggings(100, 1000)), 0.845, 0.01)
}

func TestDraws(t *testing.T) {
	w := Generate(Spec{Items: 5000, Tags: 1000, Seed: 1})
	oracle, random := NewOracle(w), seeded()
	for kind, limit := range map[Kind]int32{Page1: 1000, And2Page: 1000, And2Count: 1000, HotCount: 20, BoolCount: 200} {
		var highest int32
		rarerFirst := 0
		const draws = 2000
		for range draws {
			op := w.Draw(kind, random)
			tags := op.Tags[:kind.Terms()]
			if len(slices.Compact(slices.Sorted(slices.Values(tags)))) != len(tags) {
				t.Fatalf("%s repeats a tag", w.describe(op))
			}
			if kind < HotCount && oracle.count(op) == 0 {
				t.Fatalf("%s matches nothing", w.describe(op))
			}
			highest = max(highest, slices.Max(tags))
			if op.Tags[0] > op.Tags[1] {
				rarerFirst++
			}
		}
		if highest >= limit || highest < limit*9/10 {
			t.Errorf("%s reaches tag %d, want just under %d", kind, highest, limit)
		}
		if kind.Terms() > 1 && (rarerFirst < draws*4/10 || rarerFirst > draws*6/10) {
			t.Errorf("%s hints at sizes: the rarer tag came first in %d of %d draws", kind, rarerFirst, draws)
		}
	}
}

func TestSmallestWorkloadHasEveryRead(t *testing.T) {
	for seed := range uint64(20) {
		w := Generate(Spec{Items: 1, Tags: minTags, Seed: seed})
		for kind := ItemTags; kind <= TagCount; kind++ {
			w.describe(w.Draw(kind, seeded()))
		}
	}
}

func TestAttacherNeverRepeatsATagging(t *testing.T) {
	before := NewOracle(Generate(Spec{Items: 50, Tags: minTags, Seed: 1}))
	attacher, random := NewAttacher(before), seeded()
	drawn := map[Operation]bool{}
	var last Operation
	for {
		op, err := attacher.Draw(random)
		if errors.Is(err, ErrSaturated) {
			break
		}
		if drawn[op] || before.itemTags.has(op.Item, op.Tags[0]) {
			t.Fatalf("%v changes nothing", op)
		}
		drawn[op], last = true, op
	}
	if got, want := attacher.After().Taggings(), before.Taggings()+len(drawn); got != want {
		t.Errorf("%d taggings afterwards, want %d", got, want)
	}
	if sample := attacher.Sample(10); len(sample) != 10 || sample[0] != last {
		t.Errorf("sample = %v, want ten starting with %v", sample, last)
	}
}

func TestReadOracle(t *testing.T) {
	w := Generate(Spec{Items: 3, Tags: 1000, Seed: 1})
	loaded := jsonLines(t, w)
	rows := strings.SplitAfter(loaded, "\n")
	withTag := func(tag string) string { return strings.Replace(loaded, `["`, `[`+tag+`,"`, 1) }

	for export, added := range map[string]int{
		loaded: 0,
		loaded + `{"content_id":"probe-1","tags":["probe-1"]}`:   0,
		withTag(`{"name":"tag999","at":"2020-01-01T00:00:00Z"}`): 1,
	} {
		oracle, err := ReadOracle(w, strings.NewReader(export))
		if err != nil || oracle.Taggings() != w.Taggings()+added {
			t.Errorf("want %d added taggings from %s: %v", added, export, err)
		}
	}
	for want, export := range map[string]string{
		"only 2 of":             rows[0] + rows[1],
		`"PROJ-1000001" is not`: rows[1] + rows[0] + rows[2],
		`"invoice" is not`:      loaded + `{"content_id":"invoice"}`,
		`foreign tag "tag01"`:   withTag(`"tag01"`),
		`"PROJ-1000002" lacks`:  rows[0] + rows[1] + `{"content_id":"PROJ-1000002"}`,
	} {
		if _, err := ReadOracle(w, strings.NewReader(export)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestRealisticItemsKeepTheBareTaggings(t *testing.T) {
	spec := Spec{Items: 50, Tags: 30, Seed: 1}
	bare := Generate(spec)
	spec.Realistic = true
	var lines bytes.Buffer
	if err := Generate(spec).WriteJSONLines(&lines); err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]int{"scope": spec.Items, "snippet": spec.Items, "user": bare.Taggings(), "at": bare.Taggings()} {
		if got := strings.Count(lines.String(), `"`+field+`":"`); got != want {
			t.Errorf("%d values of %s, want %d", got, field, want)
		}
	}
	if oracle, err := ReadOracle(bare, &lines); err != nil || oracle.Taggings() != bare.Taggings() {
		t.Errorf("the taggings differ from the bare ones: %v", err)
	}
}
