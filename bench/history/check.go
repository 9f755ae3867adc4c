package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// checkTimeout bounds the search for an order, which can take exponential time.
const checkTimeout = 30 * time.Second

// ErrNotLinearizable means that no order of the operations explains their answers.
var ErrNotLinearizable = errors.New("the history is not linearizable")

// Check returns nil only if it finds, for every item, an order of its operations
// that agrees with both their times and their answers. Items start unwritten.
func Check(operations []Operation) error {
	switch porcupine.CheckOperationsTimeout(model(operations), timeline(operations), checkTimeout) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return ErrNotLinearizable
	default:
		return fmt.Errorf("found no linearization of %d operations in %v, nor that there is none", len(operations), checkTimeout)
	}
}

// Save writes the operations to dir, as history.jsonl, and as history.html, which shows how far they can be ordered.
func Save(dir string, operations []Operation) error {
	file, err := os.Create(filepath.Join(dir, "history.jsonl"))
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	encoder := json.NewEncoder(lines)
	for _, op := range operations {
		_ = encoder.Encode(op) // Flush repeats the error
	}
	m := model(operations)
	_, orders := porcupine.CheckOperationsVerbose(m, timeline(operations), checkTimeout)
	return errors.Join(lines.Flush(), file.Close(), porcupine.VisualizePath(m, orders, filepath.Join(dir, "history.html")))
}

// closing is the kind of an operation that timeline puts after all of an item's
// answers. Writes of unknown outcome that are ordered after it never happened.
const closing Kind = "closing"

// closed is an item's state from then on.
type closed struct{}

// timeline drops the operations that must have had no effect, and leaves those of unknown outcome open to the end.
func timeline(operations []Operation) (open []porcupine.Operation) {
	var end int64
	for _, op := range operations {
		end = max(end, int64(op.Ended)+1)
	}
	items := map[string]bool{}
	for _, op := range operations {
		entry := porcupine.Operation{ClientId: op.Caller, Input: op, Call: int64(op.Began), Return: int64(op.Ended)}
		switch op.Outcome {
		case Failed:
			continue
		case Unknown:
			entry.Return = end + 1
		}
		open, items[op.Item] = append(open, entry), true
	}
	for item := range items {
		open = append(open, porcupine.Operation{Input: Operation{Item: item, Kind: closing}, Call: end, Return: end})
	}
	return open
}

func model(operations []Operation) porcupine.Model {
	type version struct {
		item   string
		number uint64
	}
	seen := map[version]State{}
	for _, op := range operations {
		if op.Outcome == OK {
			seen[version{op.Item, op.Saw.Version}] = op.Saw
		}
	}
	return porcupine.Model{
		Partition: byItem,
		Init:      func() any { return State{} },
		Step: func(state, input, _ any) (bool, any) {
			op := input.(Operation)
			before, open := state.(State)
			if !open || op.Kind == closing {
				return true, closed{}
			}
			after, held := op.apply(before)
			switch op.Outcome {
			case OK:
				return held && after == op.Saw, after
			case Conflict:
				return !held, before
			default:
				// Trying every subset of the unknown writes at every step would never end. One that changes
				// nothing may as well not have happened, and one that contradicts an answer did not happen here.
				witnessed, known := seen[version{op.Item, after.Version}]
				return after != before && (!known || witnessed == after), after
			}
		},
		DescribeOperation: func(input, _ any) string { return input.(Operation).String() },
	}
}

func byItem(all []porcupine.Operation) [][]porcupine.Operation {
	parts := map[string][]porcupine.Operation{}
	for _, entry := range all {
		item := entry.Input.(Operation).Item
		parts[item] = append(parts[item], entry)
	}
	return slices.Collect(maps.Values(parts))
}
