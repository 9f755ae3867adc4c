package workload

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// table answers reads by brute force, from the text that a server would import.
type table struct {
	workload *Workload
	rows     []tableRow
}

type tableRow struct {
	ID   string `json:"content_id"`
	Tags []string
}

func newTable(t *testing.T, w *Workload) *table {
	t.Helper()
	rows := make([]tableRow, w.spec.Items)
	decoder := json.NewDecoder(strings.NewReader(jsonLines(t, w)))
	for i := range rows {
		if err := decoder.Decode(&rows[i]); err != nil {
			t.Fatal(err)
		}
	}
	return &table{w, rows}
}

func (s *table) attach(t *testing.T, attacher *Attacher, count int, random *rand.Rand) {
	t.Helper()
	for range count {
		op, err := attacher.Draw(random)
		if err != nil {
			t.Fatal(err)
		}
		s.rows[op.Item].Tags = append(s.rows[op.Item].Tags, s.workload.TagName(op.Tags[0]))
	}
}

func (s *table) answer(op Operation) Answer {
	if op.Kind == ItemTags {
		return Answer{Names: slices.Clone(s.rows[op.Item].Tags)}
	}
	var ids []string
	for _, row := range slices.Backward(s.rows) {
		has := func(term int) bool { return slices.Contains(row.Tags, s.workload.TagName(op.Tags[term])) }
		var match bool
		switch op.Kind {
		case Page1, TagCount:
			match = has(0)
		case BoolCount:
			match = (has(0) || has(1)) && !has(2)
		default:
			match = has(0) && has(1)
		}
		if match {
			ids = append(ids, row.ID)
		}
	}
	if op.Kind.Counts() {
		return Answer{Count: int64(len(ids))}
	}
	return Answer{Names: ids[:min(len(ids), PageSize)]}
}

// spoil returns answers that each differ a little from the right one.
func spoil(op Operation, right Answer) []Answer {
	if op.Kind.Counts() {
		return []Answer{{Count: right.Count - 1}, {Count: right.Count + 1}}
	}
	names, last := right.Names, len(right.Names)-1
	wrong := []Answer{
		{Names: names[1:]},
		{Names: names[:last]},
		{Names: slices.Concat(names, names[last:])},
		{Names: slices.Concat(names[:last], []string{"stranger"})},
	}
	if op.Kind != ItemTags && last > 0 {
		wrong = append(wrong, Answer{Names: slices.Concat(names[1:2], names[:1], names[2:])})
	}
	return wrong
}

func TestOracleAcceptsOnlyTheBruteForceAnswer(t *testing.T) {
	w := Generate(Spec{Items: 1000, Tags: 250, Seed: 3})
	scan, oracle, random := newTable(t, w), NewOracle(w), seeded()
	for range 2 {
		for kind := ItemTags; kind <= TagCount; kind++ {
			for range 100 {
				op := w.Draw(kind, random)
				right := scan.answer(op)
				if err := Check(op, right, oracle, oracle); err != nil {
					t.Fatal(err)
				}
				for _, wrong := range spoil(op, right) {
					if err := Check(op, wrong, oracle, oracle); !errors.Is(err, ErrWrongAnswer) {
						t.Fatalf("%s: accepted %v for %v", w.describe(op), wrong, right)
					}
				}
			}
		}
		attacher := NewAttacher(oracle)
		scan.attach(t, attacher, 1000, random)
		oracle = attacher.After()
	}
}

func TestAnswersDuringWritesLieBetweenTwoStates(t *testing.T) {
	w := Generate(Spec{Items: 1000, Tags: 250, Seed: 3})
	scan, before, random := newTable(t, w), NewOracle(w), seeded()
	attacher := NewAttacher(before)
	scan.attach(t, attacher, 500, random)
	answers := map[Operation]Answer{}
	for _, kind := range []Kind{ItemTags, Page1, And2Page, And2Count} {
		for range 100 {
			op := w.Draw(kind, random)
			answers[op] = scan.answer(op)
		}
	}
	scan.attach(t, attacher, 500, random)
	after := attacher.After()

	tooNew, tooOld := map[Kind]bool{}, map[Kind]bool{}
	for op, answer := range answers {
		if err := Check(op, answer, before, after); err != nil {
			t.Error(err)
		}
		if Check(op, answer, before, before) != nil {
			tooNew[op.Kind] = true
		}
		if Check(op, answer, after, after) != nil {
			tooOld[op.Kind] = true
		}
	}
	if len(tooNew) != 4 || len(tooOld) != 4 {
		t.Errorf("caught unwritten taggings in %v and missing ones in %v, want both in all four kinds", tooNew, tooOld)
	}
}
