package workload

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/jsonl"
)

// ProbePrefix starts the ids and tag names of items that share the namespace
// without being part of the workload. They must carry none of its tags.
const ProbePrefix = "probe-"

// WriteJSONLines writes the items in the import format, oldest first.
func (w *Workload) WriteJSONLines(out io.Writer) error {
	writer := jsonl.NewWriter(out)
	decorator, users := w.newDecorator(time.Now(), titleFillerWords), w.spec.Users()
	var row jsonl.Row
	for item := range w.itemTags.count() {
		row.ContentID, row.Tags = w.ItemID(item), row.Tags[:0]
		for _, tag := range w.itemTags.at(item) {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: w.TagName(tag), User: users[(item+tag)%int32(len(users))]})
		}
		if w.spec.Realistic {
			decorator.decorate(&row, item)
		}
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// ReadOracle returns the state that an export describes. The export must hold
// the whole workload, in order; it may also hold later attaches, and probes.
func ReadOracle(w *Workload, export io.Reader) (*Oracle, error) {
	itemTags := newLists(w.spec.Items, w.Taggings())
	reader := jsonl.NewReader(export)
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(row.ContentID, ProbePrefix) {
			continue
		}
		tags, err := w.resolve(row, itemTags.count())
		if err != nil {
			return nil, err
		}
		itemTags.appendSorted(tags)
	}
	if itemTags.count() < w.itemTags.count() {
		return nil, fmt.Errorf("only %d of the workload's %d items exist", itemTags.count(), w.spec.Items)
	}
	return newOracle(w, itemTags), nil
}

// resolve returns the tags of a row that should be the given item.
func (w *Workload) resolve(row jsonl.Row, item int32) ([]int32, error) {
	if found, known := w.itemIDs.find(row.ContentID); !known || found != item {
		return nil, fmt.Errorf("item %q is not the workload's next", row.ContentID)
	}
	tags := make([]int32, len(row.Tags))
	for i, tagging := range row.Tags {
		var known bool
		if tags[i], known = w.tagNames.find(tagging.Name); !known {
			return nil, fmt.Errorf("item %q has the foreign tag %q", row.ContentID, tagging.Name)
		}
	}
	for _, tag := range w.itemTags.at(item) {
		if !slices.Contains(tags, tag) {
			return nil, fmt.Errorf("item %q lacks the tag %q", row.ContentID, w.TagName(tag))
		}
	}
	return tags, nil
}
