package record

import (
	"reflect"
	"slices"
	"testing"
)

var sample = Record{
	Ordinal: 300, Version: 2, Exists: true, SourceVersion: 7, Service: 4, Scope: 5, Snippet: "hi",
	Tags: []Tagging{{Term: 8}, {9, Stamp{"u", 1}}, {10, Stamp{"u", 1}}},
}

func TestStoredFormat(t *testing.T) {
	want := "\x01a\xac\x02\x05\x07\x04\x05\x02hi" + "\x10\x13\x02\x01u\x14"
	card := AppendCard(nil, "a", sample.Append(nil))
	if _, head, _ := AppendCardTerms(nil, card, 1); string(card) != want || head != 11 || OrdinalOf(card) != 300 {
		t.Errorf("the card is %q, want %q", card, want)
	}
	var decoded Card
	if err := decoded.Decode(card); err != nil || !reflect.DeepEqual(decoded, Card{"a", sample}) {
		t.Errorf("decoded %+v, %v", decoded, err)
	}
}

func FuzzCard(f *testing.F) {
	f.Add(AppendCard(nil, "a", sample.Append(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var card Card
		if terms, _, err := AppendCardTerms(nil, data, 1); err == nil && card.Decode(data) == nil && !slices.Equal(terms, card.AppendTerms(nil, 1)) {
			t.Errorf("the card's terms are %v, and decoded %v", terms, card.AppendTerms(nil, 1))
		}
		var first, second Card
		if first.Decode(data) != nil {
			return
		}
		if err := second.Decode(AppendCard(nil, first.ID, first.Append(nil))); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
