package workload

import (
	"fmt"
	"slices"
)

// Filter selects items of a Corpus. An empty part is no condition.
type Filter struct {
	All, None, Scopes []int32
}

// Census describes the items that a Filter selects.
type Census struct {
	corpus *Corpus
	items  int64
	newest []string
	byTag  []int64
}

// Ranked is a line of a server's ranking of tags.
type Ranked struct {
	Name  string
	Count int64
}

// Census looks at every item that could match.
func (c *Corpus) Census(f Filter) Census {
	census := Census{corpus: c, byTag: make([]int64, len(c.names))}
	excluded, visible := members(f.None, len(c.names)), members(f.Scopes, Scopes)
	visit := func(item int32) {
		tags := c.all.itemTags.at(item)
		if len(f.Scopes) > 0 && !visible[scopeOf(item)] ||
			slices.ContainsFunc(tags, func(tag int32) bool { return excluded[tag] }) ||
			slices.ContainsFunc(f.All, func(tag int32) bool { return !slices.Contains(tags, tag) }) {
			return
		}
		if census.items++; census.items <= PageSize {
			census.newest = append(census.newest, c.ItemID(item))
		}
		for _, tag := range tags {
			census.byTag[tag]++
		}
	}
	if len(f.All) == 0 {
		for item := c.itemTags.count() - 1; item >= 0; item-- {
			visit(item)
		}
		return census
	}
	for _, item := range slices.Backward(c.all.tagItems.at(f.All[0])) {
		visit(item)
	}
	return census
}

func members(numbers []int32, limit int) []bool {
	set := make([]bool, limit)
	for _, n := range numbers {
		set[n] = true
	}
	return set
}

// CheckCount returns an ErrWrongAnswer unless got is the number of items.
func (c Census) CheckCount(got int64) error { return checkCount(got, c.items) }

// CheckMerged returns an ErrWrongAnswer unless got is the number of items with either tag.
func (c *Corpus) CheckMerged(a, b int32, got int64) error {
	return checkCount(got, int64(len(union(c.all.tagItems.at(a), c.all.tagItems.at(b)))))
}

func checkCount(got, want int64) error {
	if got != want {
		return fmt.Errorf("%w: counted %d, but %d match", ErrWrongAnswer, got, want)
	}
	return nil
}

// CheckPage returns an ErrWrongAnswer unless got holds the ids of the first page.
func (c Census) CheckPage(got []string) error {
	if !slices.Equal(got, c.newest) {
		return fmt.Errorf("%w: the page is %v, but should be %v", ErrWrongAnswer, got, c.newest)
	}
	return nil
}

// CheckTop returns an ErrWrongAnswer unless got ranks the limit most frequent
// tags, with exact counts. Ties may go either way.
func (c Census) CheckTop(got []Ranked, limit int) error {
	want := slices.DeleteFunc(slices.Clone(c.byTag), func(count int64) bool { return count == 0 })
	slices.Sort(want)
	slices.Reverse(want)
	if want = want[:min(limit, len(want))]; len(got) != len(want) {
		return fmt.Errorf("%w: %d tags instead of %d", ErrWrongAnswer, len(got), len(want))
	}
	for i, line := range got {
		switch tag := slices.Index(c.corpus.names, line.Name); {
		case tag < 0 || slices.Contains(got[:i], line):
			return fmt.Errorf("%w: %s is unknown, or listed twice", ErrWrongAnswer, line.Name)
		case line.Count != c.byTag[tag]:
			return fmt.Errorf("%w: %s has the count %d instead of %d", ErrWrongAnswer, line.Name, line.Count, c.byTag[tag])
		case line.Count != want[i]:
			return fmt.Errorf("%w: %s takes place %d with %d, which belongs to a tag with %d", ErrWrongAnswer, line.Name, i+1, line.Count, want[i])
		}
	}
	return nil
}
