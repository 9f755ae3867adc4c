package workload

import (
	"math/rand/v2"
	"slices"
)

// PageSize is how many items a page asks for.
const PageSize = 20

// Counts choose among this many of the top tags.
const (
	hotTags     = 20
	PopularTags = 200
)

// Kind is a kind of operation. A, B and C stand for an Operation's Tags.
type Kind uint8

// The kinds.
const (
	Attach    Kind = iota // add A to the item
	Empty                 // ask for nothing, which shows the cost of a call
	ItemTags              // list the item's tags
	Page1                 // the newest page of A
	And2Page              // the newest page of A AND B
	And2Count             // count A AND B
	HotCount              // count A AND B, both among the top 20 tags
	BoolCount             // count (A OR B) AND NOT C, all among the top 200
	TagCount              // count A
)

func (k Kind) String() string {
	return [...]string{"attach", "empty", "item-tags", "page1", "and2-page", "and2-count", "hot-count", "bool-count", "tag-count"}[k]
}

// Answers reports whether there is an answer to check.
func (k Kind) Answers() bool { return k >= ItemTags }

// Counts reports whether the answer is a number.
func (k Kind) Counts() bool { return k >= And2Count }

// Terms returns how many of an Operation's Tags the kind uses.
func (k Kind) Terms() int {
	switch k {
	case Empty, ItemTags:
		return 0
	case Attach, Page1, TagCount:
		return 1
	case BoolCount:
		return 3
	default:
		return 2
	}
}

// Operation is one request.
type Operation struct {
	Kind Kind
	Item int32
	Tags [3]int32
}

// Draw returns a random operation. Its tags come in no order of size. An Attach
// may repeat a tagging: draw those from an Attacher.
func (w *Workload) Draw(kind Kind, random *rand.Rand) Operation {
	op := Operation{Kind: kind}
	switch kind {
	case Attach:
		op.Item = w.randomItem(random)
		op.Tags[0] = w.itemTags.values[random.IntN(w.Taggings())]
	case Empty:
	case ItemTags:
		op.Item = w.randomItem(random)
	case HotCount:
		drawDistinct(op.Tags[:kind.Terms()], hotTags, random)
	case BoolCount:
		drawDistinct(op.Tags[:kind.Terms()], min(PopularTags, w.spec.Tags), random)
	default:
		w.drawFromOneItem(op.Tags[:kind.Terms()], random)
	}
	return op
}

func (w *Workload) randomItem(random *rand.Rand) int32 { return random.Int32N(w.itemTags.count()) }

// drawFromOneItem fills tags from a random item that has enough, so that the
// search has a match and searches seldom repeat.
func (w *Workload) drawFromOneItem(tags []int32, random *rand.Rand) {
	var attached []int32
	for len(attached) < len(tags) {
		attached = w.itemTags.at(w.randomItem(random))
	}
	drawDistinct(tags, len(attached), random)
	for i, position := range tags {
		tags[i] = attached[position]
	}
}

// drawDistinct fills numbers with different values below limit.
func drawDistinct(numbers []int32, limit int, random *rand.Rand) {
	for filled := 0; filled < len(numbers); {
		numbers[filled] = random.Int32N(int32(limit))
		if !slices.Contains(numbers[:filled], numbers[filled]) {
			filled++
		}
	}
}

type tagging struct{ item, tag int32 }

// Sample returns up to n attaches that the load amounts to.
func (w *Workload) Sample(n int) []Operation {
	return sampleAttaches(n, w.spec.Items, func(item int) tagging {
		tags := w.itemTags.at(int32(item))
		return tagging{int32(item), tags[item%len(tags)]}
	})
}

// sampleAttaches picks up to n of total writes. Half are the very last, which a
// lagging index would miss, and the others are spread over the rest.
func sampleAttaches(n, total int, write func(int) tagging) []Operation {
	var sample []Operation
	for i, step := total-1, 1; i >= 0 && len(sample) < n; i -= step {
		t := write(i)
		sample = append(sample, Operation{Kind: Attach, Item: t.item, Tags: [3]int32{t.tag}})
		if len(sample) == n/2 {
			step = max(1, i/(n-len(sample)))
		}
	}
	return sample
}
