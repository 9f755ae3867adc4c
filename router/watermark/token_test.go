package watermark

import (
	"slices"
	"testing"
)

func FuzzParseToken(f *testing.F) {
	var seed Token
	seed.Add(200, 1<<40)
	seed.Add(3, 9)
	f.Add(seed.Encode(7))
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text, 7)
		if err != nil {
			return
		}
		if again, err := ParseToken(token.Encode(7), 7); err != nil || !slices.Equal(again.writes, token.writes) {
			t.Errorf("%v came back as %v, %v", token, again, err)
		}
		if _, err := ParseToken(text, 8); err == nil {
			t.Error("two clusters accepted one token")
		}
	})
}
