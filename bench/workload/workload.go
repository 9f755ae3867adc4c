// Package workload generates the benchmark's data and operations, and knows the
// right answer to each.
//
// A Spec fixes everything: the same one always gives the same items, and the
// same random source the same operations. Items and tags are dense numbers
// here; items count from the oldest, and tags from the most popular. Bulk data
// lives in arrays without pointers, because the driver shares its processors
// with the server and must not spend them on garbage collection.
package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	maxGeneratedTags = 5
	// topTagShare is the top tag's chance in one draw. At three draws an item,
	// it puts that tag on a tenth of the items.
	topTagShare = 0.035

	minTags  = hotTags
	maxTags  = 10_000_000
	maxItems = 200_000_000 // keeps offsets within 32 bits
)

// Spec names a workload.
type Spec struct {
	Items int    `json:"items"`
	Tags  int    `json:"tags"`
	Seed  uint64 `json:"seed"`
	// Realistic gives items a snippet and a scope, and taggings a user and a time.
	Realistic bool `json:"realistic"`
}

// Reference is the workload that published figures use.
func Reference() Spec { return Spec{Items: 3_000_000, Tags: 50_000, Seed: 42} }

// Namespace returns the namespace set aside for the workload.
func (s Spec) Namespace() string {
	name := fmt.Sprintf("bench-%d-%d-%d", s.Items, s.Tags, s.Seed)
	if s.Realistic {
		name += "-realistic"
	}
	return name
}

// Validate refuses sizes that cannot be generated.
func (s Spec) Validate() error {
	if s.Items < 1 || s.Items > maxItems {
		return fmt.Errorf("%d items: a workload has from 1 to %d", s.Items, maxItems)
	}
	if s.Tags < minTags || s.Tags > maxTags {
		return fmt.Errorf("%d tags: a workload has from %d to %d", s.Tags, minTags, maxTags)
	}
	return nil
}

// Workload is the generated data. It never changes, so callers may share it.
type Workload struct {
	spec     Spec
	itemIDs  names
	tagNames names
	itemTags lists
}

// Generate builds the workload for a valid spec. Each item has one to five
// distinct tags, drawn independently from a Zipf distribution.
func Generate(spec Spec) *Workload {
	w := &Workload{
		spec:     spec,
		itemIDs:  newNames("PROJ-", 1_000_000, spec.Items),
		tagNames: newNames("tag", 0, spec.Tags),
		itemTags: newLists(spec.Items, spec.Items*(1+maxGeneratedTags)/2+spec.Items/100), // the mean, and room to stray from it
	}
	cumulative := zipfWeights(spec.Tags)
	total := cumulative[spec.Tags-1]
	random := rand.New(rand.NewPCG(spec.Seed, spec.Seed))
	tags := make([]int32, 0, maxGeneratedTags)
	for item := range spec.Items {
		wanted := 1 + random.IntN(maxGeneratedTags)
		if item == 0 {
			wanted = max(wanted, 2) // so that even the smallest workload has a pair of tags to search for
		}
		for tags = tags[:0]; len(tags) < wanted; {
			tag, _ := slices.BinarySearch(cumulative, random.Float64()*total)
			if !slices.Contains(tags, int32(tag)) {
				tags = append(tags, int32(tag))
			}
		}
		w.itemTags.appendSorted(tags)
	}
	return w
}

// zipfWeights returns cumulative weights by rank. It bisects for the exponent
// that gives the top tag its share, so hot tags stay as hot whatever the number
// of tags. For 50,000 the exponent is 0.845.
func zipfWeights(tags int) []float64 {
	cumulative := make([]float64, tags)
	flat, steep := 0.5, 1.2
	for range 20 {
		exponent, total := (flat+steep)/2, 0.0
		for rank := range cumulative {
			total += math.Pow(float64(rank+1), -exponent)
			cumulative[rank] = total
		}
		if cumulative[0]/total > topTagShare {
			steep = exponent
		} else {
			flat = exponent
		}
	}
	return cumulative
}

// Spec returns what the workload was generated from.
func (w *Workload) Spec() Spec { return w.spec }

// TagsOf returns the tags generated for an item, ascending. The caller must not change them.
func (w *Workload) TagsOf(item int32) []int32 { return w.itemTags.at(item) }

// ItemID returns the item's content id, without allocating.
func (w *Workload) ItemID(item int32) string { return w.itemIDs.at(item) }

// TagName returns the tag's name, without allocating.
func (w *Workload) TagName(tag int32) string { return w.tagNames.at(tag) }

// Taggings returns how many taggings were generated.
func (w *Workload) Taggings() int { return len(w.itemTags.values) }
