// Package recall measures how many of the tags that people chose are among the suggestions.
//
// The split depends only on ids: an item is a test item when the first 8 hex digits of the
// SHA-256 of its id, as a number, divide by 10. The target never holds a test item.
package recall

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/tagname"
)

const (
	suggestions = 5
	// testItems is how many, in the order of their hashes, each figure is the mean of.
	testItems = 1500
)

// Target is an empty namespace. Suggest must see what Import has written.
type Target interface {
	Import(ctx context.Context, jsonl io.Reader) error
	Suggest(ctx context.Context, text string, tagNames []string, limit int) ([]string, error)
}

// Result is the recall on one file.
type Result struct {
	Loaded int `json:"loaded_items"`
	// A is given an item's text. B is also given every second tag, in sorted order from the first.
	A Score `json:"a"`
	B Score `json:"b"`
}

// Score is the mean of: hits among 5 suggestions, over the lesser of 5 and the number of hidden tags.
type Score struct {
	Recall float64 `json:"recall"`
	// Margin is half the width of the 95% interval.
	Margin float64 `json:"margin_95"`
	Items  int     `json:"test_items"`
}

func (r Result) String() string {
	return fmt.Sprintf("recall at %d, with %d items loaded\nA, from the text:                   %s\nB, from the text and half the tags: %s",
		suggestions, r.Loaded, r.A, r.B)
}

func (s Score) String() string {
	return fmt.Sprintf("%.3f ± %.3f (95%%) over %d test items", s.Recall, s.Margin, s.Items)
}

// Run loads a file's items, other than the test items, and asks for the tags of those.
// The file is JSON Lines as for an import, or a .csv with the columns Id, Title and Tags.
func Run(ctx context.Context, target Target, path string) (Result, error) {
	items, err := readItems(path)
	if err != nil {
		return Result{}, err
	}
	loaded, tests := split(items)
	if len(tests) == 0 {
		return Result{}, fmt.Errorf("%s has %d items, and none is a test item", path, len(items))
	}
	return evaluate(ctx, target, loaded, tests)
}

// split holds out the test items, and sorts those by hash: a file that is in order of name has its kinds of item in runs.
func split(items []item) (loaded, held []item) {
	for _, it := range items {
		if it.hash()%10 == 0 {
			held = append(held, it)
		} else {
			loaded = append(loaded, it)
		}
	}
	slices.SortStableFunc(held, func(a, b item) int { return cmp.Compare(a.hash(), b.hash()) })
	return loaded, held
}

func (it item) hash() uint32 {
	sum := sha256.Sum256([]byte(it.id))
	return binary.BigEndian.Uint32(sum[:])
}

func evaluate(ctx context.Context, target Target, loaded, tests []item) (result Result, err error) {
	if err := load(ctx, target, loaded); err != nil {
		return result, fmt.Errorf("loading the items: %w", err)
	}
	result.Loaded = len(loaded)
	if result.A, err = measure(ctx, target, tests, hideAll); err == nil {
		result.B, err = measure(ctx, target, tests, hideHalf)
	}
	return result, err
}

func load(ctx context.Context, target Target, items []item) error {
	var lines bytes.Buffer
	out := jsonl.NewWriter(&lines)
	for _, it := range items {
		row := jsonl.Row{ContentID: it.id, Snippet: &it.text}
		for _, name := range it.tags {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: name})
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return target.Import(ctx, &lines)
}

func hideAll(tags []string) (given, hidden []string) { return nil, tags }

func hideHalf(tags []string) (given, hidden []string) {
	for pair := range slices.Chunk(tags, 2) {
		given, hidden = append(given, pair[0]), append(hidden, pair[1:]...)
	}
	return given, hidden
}

// measure passes over an item that leaves nothing to find.
func measure(ctx context.Context, target Target, tests []item, hide func([]string) (given, hidden []string)) (Score, error) {
	var count, sum, squares float64
	for _, it := range tests {
		given, hidden := hide(it.tags)
		if len(hidden) == 0 {
			continue
		}
		names, err := target.Suggest(ctx, it.text, given, suggestions)
		if err != nil {
			return Score{}, fmt.Errorf("suggesting tags for %q: %w", it.id, err)
		}
		recall := float64(hits(names, hidden)) / float64(min(suggestions, len(hidden)))
		if count, sum, squares = count+1, sum+recall, squares+recall*recall; count == testItems {
			break
		}
	}
	if count == 0 {
		return Score{}, nil
	}
	variance := max(squares-sum*sum/count, 0) / max(count-1, 1)
	return Score{Recall: sum / count, Margin: 1.96 * math.Sqrt(variance/count), Items: int(count)}, nil
}

func hits(names, hidden []string) (count int) {
	for _, name := range names[:min(len(names), suggestions)] {
		if slices.ContainsFunc(hidden, func(other string) bool { return sameTag(name, other) }) {
			count++
		}
	}
	return count
}

func sameTag(a, b string) bool {
	first, _ := tagname.Parse(a)
	second, err := tagname.Parse(b)
	return err == nil && first.Key == second.Key
}
