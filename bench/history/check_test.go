package history

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func at(version uint64, tags string) State { return State{Version: version, Exists: true, Tags: tags} }

func answered(kind Kind, tags string, saw State) Operation {
	return Operation{Kind: kind, Tags: tags, Outcome: OK, Saw: saw}
}

func ended(kind Kind, tags string, outcome Outcome) Operation {
	return Operation{Kind: kind, Tags: tags, Outcome: outcome}
}

func onlyIf(version uint64, op Operation) Operation {
	op.IfVersion = &version
	return op
}

func inTurn(operations ...Operation) []Operation {
	for i := range operations {
		operations[i].Began, operations[i].Ended = time.Duration(2*i), time.Duration(2*i+1)
	}
	return operations
}

func TestCheck(t *testing.T) {
	first := answered(Attach, "a", at(1, "a"))
	read := func(saw State) Operation { return answered(Read, "", saw) }
	for name, operations := range map[string][]Operation{
		"tags keep their places":       inTurn(first, answered(Attach, "ba", at(2, "ab")), answered(Replace, "cb", at(3, "bc"))),
		"a no-op keeps the version":    inTurn(first, first, answered(Detach, "b", at(1, "a"))),
		"a deletion keeps the version": inTurn(first, answered(Delete, "", State{Version: 2}), answered(Attach, "b", at(3, "b"))),
		"a condition fails":            inTurn(first, onlyIf(0, ended(Attach, "b", Conflict)), read(at(1, "a"))),
		"unknown, and never applied":   inTurn(first, ended(Attach, "b", Unknown), read(at(1, "a"))),
		"unknown, and applied late":    inTurn(first, ended(Attach, "b", Unknown), read(at(1, "a")), read(at(2, "ab"))),
		"unknown, and never seen":      inTurn(first, ended(Attach, "b", Unknown), ended(Detach, "b", Unknown), read(at(3, "a"))),
	} {
		if err := Check(operations); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, operations := range map[string][]Operation{
		"a stale read":            inTurn(first, answered(Attach, "b", at(2, "ab")), read(at(1, "a"))),
		"a lost write":            inTurn(first, answered(Attach, "b", at(1, "b"))),
		"a skipped version":       inTurn(first, answered(Attach, "b", at(3, "ab"))),
		"failed, yet applied":     inTurn(first, ended(Attach, "b", Failed), read(at(2, "ab"))),
		"a false conflict":        inTurn(first, onlyIf(1, ended(Attach, "b", Conflict))),
		"a condition ignored":     inTurn(first, onlyIf(0, answered(Attach, "b", at(2, "ab")))),
		"applied twice":           inTurn(ended(Attach, "a", Unknown), answered(Detach, "a", at(2, "")), read(at(3, "a"))),
		"applied before it began": inTurn(read(at(1, "a")), ended(Attach, "a", Unknown)),
	} {
		if err := Check(operations); !errors.Is(err, ErrNotLinearizable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Without pruning, these hundred open writes would make the search endless.
func TestManyUnknownOutcomesAreDecided(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var state State
	var operations []Operation
	for i := range 2000 {
		op := Draw(random, "item", state.Version)
		after, _ := op.apply(state)
		if op.Outcome, op.Saw = OK, after; i%20 == 0 && op.Kind != Read {
			op.Outcome = Unknown
		}
		if op.Outcome == OK || random.IntN(2) == 0 {
			state = after
		}
		operations = append(operations, op)
	}
	if err := Check(inTurn(operations...)); err != nil {
		t.Error(err)
	}
}

func TestSave(t *testing.T) {
	dir := t.TempDir()
	if err := Save(dir, inTurn(ended(Attach, "a", Unknown), answered(Read, "", at(1, "b")))); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"history.jsonl", "history.html"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", name, err)
		}
	}
}
