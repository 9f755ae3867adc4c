package router

import "testing"

func FuzzParsePage(f *testing.F) {
	f.Add(cursor(7, []byte("position")))
	f.Add("18446744073709551615")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parsePage(text, 7)
		if err != nil || parsed.position == nil {
			return
		}
		if again, err := parsePage(cursor(7, parsed.position), 7); err != nil || string(again.position) != string(parsed.position) {
			t.Errorf("%v came back as %v, %v", parsed, again, err)
		}
		if _, err := parsePage(text, 8); err == nil {
			t.Error("two requests accepted one cursor")
		}
	})
}
