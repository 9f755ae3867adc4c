package workload

import (
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tagshard/tagshard/internal/jsonl"
)

const (
	// Scopes is how many scopes a Corpus has.
	Scopes = 100
	// BigTags is how many tags a Corpus adds to its workload.
	BigTags = 3
	// history reaches past the longest period of popular tags.
	history = 40 * 24 * time.Hour
)

// bigStrides are primes above any number of items, so multiplying by one permutes the items.
var bigStrides = [BigTags]uint64{2654435761, 2246822519, 3266489917}

// Corpus is a workload with what managing and discovering tags need: names like
// words, snippets, scopes, times, and a few big tags. It never changes.
type Corpus struct {
	*Workload
	// all holds the big tags too, numbered after the workload's.
	all   *Oracle
	names []string
}

// NewCorpus puts each big tag on bigItems of the items, which must have that many.
func NewCorpus(w *Workload, bigItems int) *Corpus {
	c := &Corpus{Workload: w, names: make([]string, w.spec.Tags+BigTags)}
	for tag := range c.names {
		c.names[tag] = WordName(tag)
	}
	itemTags := newLists(w.spec.Items, w.Taggings()+BigTags*bigItems)
	var tags []int32
	for item := range w.itemTags.count() {
		tags = append(tags[:0], w.itemTags.at(item)...)
		for big, stride := range bigStrides {
			if uint64(item)*stride%uint64(w.spec.Items) < uint64(bigItems) {
				tags = append(tags, c.BigTag(big))
			}
		}
		itemTags.appendSorted(tags)
	}
	c.all = &Oracle{workload: w, itemTags: itemTags, tagItems: itemTags.invert(len(c.names))}
	return c
}

// BigTag returns the number of the nth big tag.
func (c *Corpus) BigTag(n int) int32 { return int32(c.spec.Tags + n) }

// TagName returns the tag's name.
func (c *Corpus) TagName(tag int32) string { return c.names[tag] }

// Taggings returns how many taggings there are, those of big tags included.
func (c *Corpus) Taggings() int { return c.all.Taggings() }

// ScopeName returns the name of a scope below Scopes.
func ScopeName(scope int32) string { return "project-" + strconv.Itoa(int(scope)) }

func scopeOf(item int32) int32 { return int32(scramble(uint64(item)) % Scopes) }

// WriteJSONLines writes the items in the import format, tagged at an even pace until now.
func (c *Corpus) WriteJSONLines(out io.Writer, now time.Time) error {
	writer := jsonl.NewWriter(out)
	decorator := c.newDecorator(now, corpusFillerWords)
	var row jsonl.Row
	for item := range c.itemTags.count() {
		row.ContentID, row.Tags = c.ItemID(item), row.Tags[:0]
		for _, tag := range c.all.itemTags.at(item) {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: c.names[tag]})
		}
		decorator.decorate(&row, item)
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}

// DrawTags returns n tags of one random item, and no big tag.
func (c *Corpus) DrawTags(n int, random *rand.Rand) []int32 {
	tags := make([]int32, n)
	c.drawFromOneItem(tags, random)
	return tags
}

// DrawDraft returns a fresh text about a random item's tags, and half of those tags, rounded up.
func (c *Corpus) DrawDraft(random *rand.Rand) (text string, given []int32) {
	tags := slices.Clone(c.itemTags.at(c.randomItem(random)))
	random.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
	return snippet(tags, corpusFillerWords, random), tags[:(len(tags)+1)/2]
}

// SmallTags returns the less popular half of the tags, without those that no item has.
func (c *Corpus) SmallTags() (tags []int32) {
	for tag := int32(c.spec.Tags / 2); tag < int32(c.spec.Tags); tag++ {
		if len(c.all.tagItems.at(tag)) > 0 {
			tags = append(tags, tag)
		}
	}
	return tags
}
