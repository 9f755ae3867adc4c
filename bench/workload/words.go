package workload

import (
	"io"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/tagshard/tagshard/internal/jsonl"
)

const (
	consonants = "bcdfghklmnprstvz"
	vowels     = "aeiou"
	syllables  = uint64(len(consonants) * len(vowels))
	// A stem tells tags apart. There are more of this length than a workload has tags.
	stemSyllables = 4
	// Snippets and the second words of names come from one vocabulary of shorter words.
	wordSyllables = 3
	vocabulary    = 20_000

	topicWordsPerTag  = 3
	corpusFillerWords = 2
	maxTyped          = 6
	minTypoLength     = 4
	namesPerItem      = 100
)

// scramble is the finalizer of SplitMix64.
func scramble(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// appendWord spells n. Numbers below syllables^length all get different words.
func appendWord(text []byte, n uint64, length int) []byte {
	for n *= bigStrides[0]; length > 0; n, length = n/syllables, length-1 {
		syllable := int(n % syllables)
		text = append(text, consonants[syllable/len(vowels)], vowels[syllable%len(vowels)])
	}
	return text
}

// WordName returns a pronounceable name that only this tag has. A third have a second word.
func WordName(tag int) string {
	name := appendWord(nil, uint64(tag), stemSyllables)
	if hash := scramble(uint64(tag)); hash%3 == 0 {
		name = appendWord(append(name, '-'), hash/3%vocabulary, wordSyllables)
	}
	return string(name)
}

// snippet has a word for each tag, which is its stem or one of its topic's, and some that say nothing.
func snippet(tags []int32, fillerWords int, random *rand.Rand) string {
	text := make([]byte, 0, 64)
	for _, tag := range tags {
		if choice := random.Uint64N(topicWordsPerTag + 1); choice == topicWordsPerTag {
			text = appendWord(text, uint64(tag), stemSyllables)
		} else {
			text = appendWord(text, scramble(uint64(tag)*topicWordsPerTag+choice)%vocabulary, wordSyllables)
		}
		text = append(text, ' ')
	}
	for range fillerWords {
		rank := math.Pow(vocabulary, random.Float64()) // Zipf, as in prose
		text = append(appendWord(text, uint64(rank), wordSyllables), ' ')
	}
	return string(text[:len(text)-1])
}

// DrawTyped returns the first letters of a WordName. Of the longer ones, one in three has a typo.
func DrawTyped(name string, random *rand.Rand) (text string, typo bool) {
	typed := []byte(name[:1+random.IntN(maxTyped)])
	if typo = len(typed) >= minTypoLength && random.IntN(3) == 0; typo {
		at := &typed[random.IntN(len(typed))]
		*at = 'a' + (*at-'a'+1+byte(random.IntN(25)))%26
	}
	return string(typed), typo
}

// WriteNames writes items in the import format that use each of the first count WordNames once.
func WriteNames(out io.Writer, count int) error {
	writer := jsonl.NewWriter(out)
	var row jsonl.Row
	for first := 0; first < count; first += namesPerItem {
		row.ContentID, row.Tags = "NAMES-"+strconv.Itoa(first), row.Tags[:0]
		for tag := first; tag < min(first+namesPerItem, count); tag++ {
			row.Tags = append(row.Tags, jsonl.Tagging{Name: WordName(tag)})
		}
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	return writer.Flush()
}
