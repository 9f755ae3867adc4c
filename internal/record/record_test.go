package record

import (
	"reflect"
	"testing"
)

var sample = Record{
	Ordinal: 300, Version: 2, Exists: true, SourceVersion: 7, Service: 4, Scope: 5, Snippet: "hi",
	Tags: []Tagging{{Term: 8}, {9, Stamp{"u", 1}}, {10, Stamp{"u", 1}}},
}

func TestStoredFormat(t *testing.T) {
	want := "\x01a\xac\x02\x05\x07\x04\x05\x02hi" + "\x10\x13\x02\x01u\x14"
	card := AppendCard(nil, "a", sample.Append(nil))
	if string(card) != want || string(WithoutTags(card)) != want[:11] || OrdinalOf(card) != 300 {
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
		WithoutTags(data)
		var first, second Card
		if first.Decode(data) != nil {
			return
		}
		if err := second.Decode(AppendCard(nil, first.ID, first.Append(nil))); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
