package suggest

import (
	"cmp"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
)

// These bound the work and the size of an answer.
const (
	// sampledItems is shared among the clues, each of which gets from fewestSampled to mostSampled.
	sampledItems, fewestSampled, mostSampled = 6000, 8, 500
	tagsPerClue                              = 32
	// comparedPostings is spent on the rarest clues, which say most about likeness.
	comparedPostings = 200_000
	neighbours       = 40
)

// Answer says what the items in a request's scopes have to do with its clues.
func (x *Index) Answer(request *wire.Suggest) *wire.Suggestions {
	lists, visible := x.within(request)
	answer := &wire.Suggestions{Items: uint32(visible.items), Words: uint64(visible.words), Vacant: !x.occupied}
	var found []int
	for i, list := range lists {
		if len(list) > 0 {
			found = append(found, i)
		}
	}
	sample := min(max(sampledItems/max(len(found), 1), fewestSampled), mostSampled)
	counts := map[uint32]uint32{}
	for i, list := range lists {
		answer.Associations = append(answer.Associations, x.associate(request, request.Clues[i], list, sample, counts))
	}
	for _, position := range x.nearest(request, lists, found, visible) {
		answer.Neighbours = append(answer.Neighbours, describe(&x.items[position], request, found))
	}
	return answer
}

// within returns the items of each clue, and a census, of the request's scopes alone.
func (x *Index) within(request *wire.Suggest) (lists [][]uint32, visible census) {
	for _, clue := range request.Clues {
		lists = append(lists, x.postings[clue.Hash])
	}
	if len(request.Scopes) == 0 {
		return lists, x.all
	}
	inScope := make([]bool, len(x.items))
	for position := range x.items {
		if it := &x.items[position]; contains(request.Scopes, it.scope) {
			inScope[position] = true
			visible.add(it, 1)
		}
	}
	for i, list := range lists {
		lists[i] = make([]uint32, 0, min(len(list), visible.items))
		for _, position := range list {
			if inScope[position] {
				lists[i] = append(lists[i], position)
			}
		}
	}
	return lists, visible
}

func wanted(request *wire.Suggest, tag uint32) bool {
	return !contains(request.Except, tag) && (len(request.Only) == 0 || contains(request.Only, tag))
}

// associate counts the tags of a clue's newest items. For a user, it counts only those that the user attached.
func (x *Index) associate(request *wire.Suggest, clue *wire.Suggest_Clue, list []uint32, sample int, counts map[uint32]uint32) *wire.Suggestions_Association {
	sample = min(sample, len(list))
	clear(counts)
	for _, position := range list[len(list)-sample:] {
		for _, t := range x.items[position].taggings {
			if clue.Kind != wire.Suggest_Clue_USER || t.user == clue.Hash {
				counts[t.tag]++
			}
		}
	}
	// Packed so that one integer sort puts the commonest first, and of those the oldest tag.
	ranked := make([]uint64, 0, len(counts))
	for tag, count := range counts {
		if wanted(request, tag) {
			ranked = append(ranked, uint64(^count)<<32|uint64(tag))
		}
	}
	slices.Sort(ranked)
	ranked = ranked[:min(len(ranked), tagsPerClue)]
	a := &wire.Suggestions_Association{
		Items: uint32(len(list)), Sampled: uint32(sample), Tags: make([]uint32, len(ranked)), Counts: make([]uint32, len(ranked)),
	}
	for i, packed := range ranked {
		a.Tags[i], a.Counts[i] = uint32(packed), ^uint32(packed>>32)
	}
	return a
}

// rarity is BM25's inverse document frequency.
func rarity(having, items int) float64 {
	return math.Log(1 + (float64(items-having)+0.5)/(float64(having)+0.5))
}

// brevity is BM25's weight, at its usual constants, of a word that an item has once.
func (c census) brevity(words uint32) float64 {
	const k1, b = 1.2, 0.75
	return (k1 + 1) / (1 + k1*(1-b+b*float64(words)*float64(c.items)/float64(max(c.words, 1))))
}

// nearest returns the items that share the most with the request, by BM25. The newer wins a tie.
func (x *Index) nearest(request *wire.Suggest, lists [][]uint32, found []int, visible census) (positions []uint32) {
	rarestFirst := slices.SortedStableFunc(slices.Values(found), func(a, b int) int { return cmp.Compare(len(lists[a]), len(lists[b])) })
	shared, budget := make([]float32, len(x.items)), comparedPostings
	for _, i := range rarestFirst {
		if request.Clues[i].Kind == wire.Suggest_Clue_USER {
			continue
		}
		if budget -= len(lists[i]); budget < 0 {
			break
		}
		weight := float32(rarity(len(lists[i]), visible.items))
		for _, position := range lists[i] {
			shared[position] += weight
		}
	}
	var brevity [itemWords + 1]float32
	for words := range brevity {
		brevity[words] = float32(visible.brevity(uint32(words)))
	}
	var likeness []float32
	var least float32
	for position, sum := range slices.Backward(shared) {
		if sum*brevity[0] <= least { // spares a cache miss on the item
			continue
		}
		score := sum * brevity[x.items[position].words]
		if score <= least {
			continue
		}
		at := len(likeness)
		for at > 0 && likeness[at-1] < score {
			at--
		}
		likeness, positions = slices.Insert(likeness, at, score), slices.Insert(positions, at, uint32(position))
		if len(likeness) > neighbours {
			likeness, positions, least = likeness[:neighbours], positions[:neighbours], likeness[neighbours-1]
		}
	}
	return positions
}

func describe(it *item, request *wire.Suggest, found []int) *wire.Suggestions_Neighbour {
	neighbour := &wire.Suggestions_Neighbour{Words: it.words}
	for _, i := range found {
		if clue := request.Clues[i]; clue.Kind != wire.Suggest_Clue_USER && contains(it.clues, clue.Hash) {
			neighbour.Shared = append(neighbour.Shared, uint32(i))
		}
	}
	for _, t := range it.taggings {
		if wanted(request, t.tag) {
			neighbour.Tags = append(neighbour.Tags, t.tag)
		}
	}
	return neighbour
}
