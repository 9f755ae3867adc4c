package workload

import (
	"errors"
	"fmt"
	"iter"
	"slices"
)

// ErrWrongAnswer marks an answer that the oracle rules out.
var ErrWrongAnswer = errors.New("wrong answer")

// Answer is what a server said to a read.
type Answer struct {
	// Names holds an item's tag names, or a page's item ids in the order given.
	Names []string
	Count int64
}

// Oracle is one state of the workload's namespace. It never changes.
type Oracle struct {
	workload *Workload
	itemTags lists
	tagItems lists
}

// NewOracle returns the state just after the workload is loaded.
func NewOracle(w *Workload) *Oracle { return newOracle(w, w.itemTags) }

func newOracle(w *Workload, itemTags lists) *Oracle {
	return &Oracle{workload: w, itemTags: itemTags, tagItems: itemTags.invert(w.spec.Tags)}
}

// Workload returns the workload that this is a state of.
func (o *Oracle) Workload() *Workload { return o.workload }

// ItemsOf returns the items that have a tag, ascending. The caller must not change them.
func (o *Oracle) ItemsOf(tag int32) []int32 { return o.tagItems.at(tag) }

// Taggings returns how many taggings the state has.
func (o *Oracle) Taggings() int { return len(o.itemTags.values) }

// Check returns an ErrWrongAnswer unless got could answer the read op while
// attaches were taking the server from before to after. With one state as both,
// only the exact answer passes. A BoolCount needs that, since attaches can
// lower it as well as raise it.
func Check(op Operation, got Answer, before, after *Oracle) error {
	var fault string
	switch {
	case op.Kind == ItemTags:
		fault = tagsFault(op.Item, got.Names, before, after)
	case op.Kind.Counts():
		fault = countFault(op, got.Count, before, after)
	default:
		fault = pageFault(op, got.Names, before, after)
	}
	if fault == "" {
		return nil
	}
	return fmt.Errorf("%w to %s: %s", ErrWrongAnswer, before.workload.describe(op), fault)
}

func tagsFault(item int32, got []string, before, after *Oracle) string {
	w := before.workload
	for i, name := range got {
		if tag, known := w.tagNames.find(name); !known || !after.itemTags.has(item, tag) {
			return name + " was never attached"
		}
		if slices.Contains(got[:i], name) {
			return name + " is listed twice"
		}
	}
	for _, tag := range before.itemTags.at(item) {
		if !slices.Contains(got, w.TagName(tag)) {
			return w.TagName(tag) + " is missing"
		}
	}
	return ""
}

func countFault(op Operation, got int64, before, after *Oracle) string {
	least := before.count(op)
	if got < least {
		return fmt.Sprintf("counted %d, but %d match", got, least)
	}
	if got > least {
		if most := after.count(op); got > most {
			return fmt.Sprintf("counted %d, but only %d match", got, most)
		}
	}
	return ""
}

func pageFault(op Operation, got []string, before, after *Oracle) string {
	if len(got) > PageSize {
		return fmt.Sprintf("%d items on a page of %d", len(got), PageSize)
	}
	w := before.workload
	oldest := before.itemTags.count()
	for _, id := range got {
		item, known := w.itemIDs.find(id)
		if !known || !after.matches(op, item) {
			return id + " does not match"
		}
		if item >= oldest {
			return id + " is out of order"
		}
		oldest = item
	}
	for item := range before.search(op) {
		if len(got) == PageSize && item < oldest {
			break
		}
		if !slices.Contains(got, w.ItemID(item)) {
			return w.ItemID(item) + " is missing"
		}
	}
	return ""
}

func (o *Oracle) matches(op Operation, item int32) bool {
	has := func(term int) bool { return o.itemTags.has(item, op.Tags[term]) }
	if op.Kind == BoolCount {
		return (has(0) || has(1)) && !has(2)
	}
	return has(0) && (op.Kind.Terms() == 1 || has(1))
}

// search yields the items that match op, newest first.
func (o *Oracle) search(op Operation) iter.Seq[int32] {
	candidates := o.tagItems.at(op.Tags[0])
	if op.Kind.Terms() > 1 {
		second := o.tagItems.at(op.Tags[1])
		if op.Kind == BoolCount {
			candidates = union(candidates, second)
		} else if len(second) < len(candidates) {
			candidates = second
		}
	}
	return func(yield func(int32) bool) {
		for _, item := range slices.Backward(candidates) {
			if o.matches(op, item) && !yield(item) {
				return
			}
		}
	}
}

func (o *Oracle) count(op Operation) (n int64) {
	for range o.search(op) {
		n++
	}
	return n
}

func union(a, b []int32) []int32 {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

func (w *Workload) describe(op Operation) string {
	if op.Kind == ItemTags {
		return op.Kind.String() + " " + w.ItemID(op.Item)
	}
	text := op.Kind.String()
	for _, tag := range op.Tags[:op.Kind.Terms()] {
		text += " " + w.TagName(tag)
	}
	return text
}
