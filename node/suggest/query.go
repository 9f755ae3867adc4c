package suggest

import (
	"slices"

	"github.com/tagshard/tagshard/internal/wire"
)

// Query is what is known of the item that needs tags.
type Query struct {
	// Clues are what to ask indexes about.
	Clues []*wire.Suggest_Clue
	// Mentions are the names to look up in the dictionary.
	Mentions []Mention
}

// NewQuery returns the query for an item's texts and distinct tags, and the user who is tagging it, if any.
func NewQuery(texts []string, tags []uint32, user string) *Query {
	q := &Query{}
	var words []uint32
	for _, text := range texts {
		tokens := appendTokens(nil, text, TextWords)
		words, q.Mentions = appendWords(words, tokens), append(q.Mentions, mentions(tokens)...)
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		q.Clues = append(q.Clues, &wire.Suggest_Clue{Kind: wire.Suggest_Clue_WORD, Hash: word})
	}
	for _, tag := range tags {
		q.Clues = append(q.Clues, &wire.Suggest_Clue{Kind: wire.Suggest_Clue_TAG, Hash: hashTag(tag)})
	}
	if user != "" {
		q.Clues = append(q.Clues, &wire.Suggest_Clue{Kind: wire.Suggest_Clue_USER, Hash: hash(wire.Suggest_Clue_USER, user)})
	}
	return q
}
