package suggest

import (
	"cmp"
	"math"
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
)

// Each signal gives a tag from 0 to 1, and its score is their weighted sum. The weights and
// powers in this file were chosen on a tenth of the items that bench/recall loads, never on
// its test items. Those data name no users, so the weight of habits is that of the other clues.
const (
	neighbourWeight = 1.0
	mentionWeight   = 1.0
	clueWeight      = 0.5 // for each kind
)

var clueKinds = [...]wire.Suggest_Clue_Kind{wire.Suggest_Clue_WORD, wire.Suggest_Clue_TAG, wire.Suggest_Clue_USER}

// Scored is the number of a tag, and how well it fits.
type Scored struct {
	Tag   uint32
	Score float64
}

// association is what all the stripes say about one clue.
type association struct {
	items  int
	rarity float64
	// chance estimates, for each tag, how likely an item with the clue is to have it.
	chance map[uint32]float64
}

// Rank returns tags, the best first. The answers are those of stripes, newest first.
// Mentioned holds the tag that each of the query's mentions names, or zero.
func (q *Query) Rank(answers []*wire.Suggestions, mentioned []uint32) []Scored {
	var all census
	for _, answer := range answers {
		all.items += int(answer.Items)
		all.words += int(answer.Words)
	}
	associations := make([]association, len(q.Clues))
	for i := range associations {
		associations[i] = pool(answers, i, all)
	}
	scores := map[uint32]float64{}
	add := func(weight float64, signal map[uint32]float64) {
		for tag, value := range signal {
			scores[tag] += weight * value
		}
	}
	add(neighbourWeight, votes(answers, associations, all))
	add(mentionWeight, q.trust(mentioned, associations))
	for _, kind := range clueKinds {
		add(clueWeight, q.associated(kind, associations))
	}
	ranked := make([]Scored, 0, len(scores))
	for tag, score := range scores {
		ranked = append(ranked, Scored{tag, score})
	}
	slices.SortFunc(ranked, func(a, b Scored) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Tag, b.Tag)) })
	return ranked
}

// pool weighs each stripe's sample by the items that it stands for, so a stripe that is nearly empty has little say.
func pool(answers []*wire.Suggestions, clue int, all census) association {
	pooled := association{chance: make(map[uint32]float64, tagsPerClue)}
	for _, answer := range answers {
		pooled.items += int(answer.Associations[clue].Items)
	}
	for _, answer := range answers {
		a := answer.Associations[clue]
		for i, tag := range a.Tags {
			// One more item than there are keeps a clue that was seen once from being certain.
			pooled.chance[tag] += float64(a.Counts[i]) * float64(a.Items) / float64(a.Sampled) / float64(pooled.items+1)
		}
	}
	pooled.rarity = rarity(pooled.items, all.items)
	return pooled
}

// associated is the chance of each tag given the clues of one kind, of which the rare count for more.
func (q *Query) associated(kind wire.Suggest_Clue_Kind, associations []association) map[uint32]float64 {
	signal := map[uint32]float64{}
	for i, a := range associations {
		if q.Clues[i].Kind == kind {
			for tag, chance := range a.chance {
				signal[tag] += a.rarity * chance * math.Sqrt(chance) // one sure clue beats several vague ones
			}
		}
	}
	return scaled(signal)
}

// votes lets the nearest items vote for their tags. They are compared again here, by the counts of all the stripes.
func votes(answers []*wire.Suggestions, associations []association, all census) map[uint32]float64 {
	type voter struct {
		likeness float64
		tags     []uint32
	}
	var voters []voter
	for _, answer := range answers {
		for _, neighbour := range answer.Neighbours {
			var shared float64
			for _, clue := range neighbour.Shared {
				shared += associations[clue].rarity
			}
			voters = append(voters, voter{shared * all.brevity(neighbour.Words), neighbour.Tags})
		}
	}
	slices.SortStableFunc(voters, func(a, b voter) int { return cmp.Compare(b.likeness, a.likeness) })
	signal := map[uint32]float64{}
	for _, v := range voters[:min(len(voters), neighbours)] {
		for _, tag := range v.tags {
			signal[tag] += v.likeness * v.likeness
		}
	}
	return scaled(signal)
}

// trust rates the tags that the text names. A name loses up to half as items show that
// its words come without the tag, as "using" and "this" do.
func (q *Query) trust(mentioned []uint32, associations []association) map[uint32]float64 {
	byHash := make(map[uint32]association, len(q.Clues))
	for i, clue := range q.Clues {
		byHash[clue.Hash] = associations[i]
	}
	signal := map[uint32]float64{}
	for i, tag := range mentioned {
		if tag == 0 {
			continue
		}
		for _, word := range q.Mentions[i].words {
			a := byHash[word]
			signal[tag] = max(signal[tag], (1+math.Sqrt(min(a.chance[tag]+1/float64(a.items+1), 1)))/2)
		}
	}
	return signal
}

// scaled makes the strongest of a signal's values 1.
func scaled(signal map[uint32]float64) map[uint32]float64 {
	var strongest float64
	for _, value := range signal {
		strongest = max(strongest, value)
	}
	for tag := range signal {
		signal[tag] /= strongest
	}
	return signal
}
