package tagname

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/tagshard/tagshard/internal/problem"
)

const (
	englandFlag  = "🏴\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F"
	scotlandFlag = "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"
)

func TestSpellingsOfOneTag(t *testing.T) {
	for key, spellings := range map[string][]string{
		"izmir":     {"İzmir", "IZMIR", "I\u0307zmir", "i\u0307zmir"},
		"ị":         {"İ\u0323", "Ị"},
		"isik":      {"ISIK"},
		"οδοσ":      {"ΟΔΟΣ", "οδος"},
		"café":      {"cafe\u0301", "CAFÉ", "cafe\u00ad\u0301"},
		"strasse":   {"Straße", "STRAẞE"},
		"go":        {"Ｇｏ", " go\r\n", "\ufeffgo", "g\u200bo", "g\u00ado", "\u200ego\u200f", "\u2066go\u2069"},
		"ガ":         {"ｶﾞ", "カ\u3099"},
		"dark mode": {"Dark  Mode", "dark\tmode", "dark\u00a0mode", "dark\u3000mode", "dark \u200b mode"},
		"\u2764":    {"\u2764\ufe0f", "\u2764\ufe0e"},
		"Ꭰ":         {"ꭰ"},
	} {
		for _, spelling := range append(spellings, key) {
			if name, err := Parse(spelling); err != nil || name.Key != key {
				t.Errorf("Parse(%+q) = %+q, %v; want key %+q", spelling, name, err, key)
			}
		}
	}
}

func TestDistinctTagsKeepTheirSpelling(t *testing.T) {
	spellingOf := map[string]string{}
	for _, raw := range []string{
		"ışık", "IŞIK", "côte", "cote", "ż", "z", "x²", "x2", "ΟΔΟΣ",
		"🇫🇷", "🇩🇪", "🏴", englandFlag, scotlandFlag, "\u2764\ufe0f", "👩", "👩\u200d💻", "👩💻",
		"کتاب\u200cها", "کتابها", "c", "c++", "c#", ".net", "net", "a", "a+", "a-b", "a_b", "a  b",
		"Portland, Oregon", `the "big" one`, "ci/cd", "will", "and", "or", "not", "-x", "*", "null", "911",
	} {
		name, err := Parse(raw)
		if err != nil || name.Display != raw {
			t.Errorf("Parse(%+q) = %+q, %v", raw, name, err)
		}
		if other, taken := spellingOf[name.Key]; taken {
			t.Errorf("%+q and %+q are one tag", raw, other)
		}
		spellingOf[name.Key] = raw
	}
}

func TestDisplay(t *testing.T) {
	for raw, want := range map[string]string{
		"  Dark Mode\n":                "Dark Mode",
		"\ufeff Go\u200b":              "Go",
		"a\tb":                         "a b",
		strings.Repeat("x", 255) + " ": strings.Repeat("x", 255),
		strings.Repeat("😀", 255):       strings.Repeat("😀", 255),
		strings.Repeat("e\u0301", 255): strings.Repeat("e\u0301", 255),
	} {
		if name, err := Parse(raw); err != nil || name.Display != want {
			t.Errorf("Parse(%+q) = %+q, %v; want display %+q", raw, name, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		raw   string
		code  problem.Code
		cause string
	}{
		{"", problem.InvalidTagName, "empty"},
		{" \t\n", problem.InvalidTagName, "empty"},
		{"\u200e \ufe0f", problem.InvalidTagName, "empty"},
		{"a\x00", problem.InvalidTagName, "U+0000"},
		{"a\nb", problem.InvalidTagName, "U+000A"},
		{"a\x7f", problem.InvalidTagName, "U+007F"},
		{"a\u009b", problem.InvalidTagName, "U+009B"},
		{"caf\xe9", problem.InvalidTagName, "UTF-8"},
		{strings.Repeat("x", 256), problem.LimitExceeded, "256 characters; the limit is 255"},
		{strings.Repeat("é", 256), problem.LimitExceeded, "256 characters; the limit is 255"},
		{strings.Repeat("x", 1<<20), problem.LimitExceeded, "the limit is 255"},
	} {
		_, err := Parse(c.raw)
		if err == nil {
			t.Fatalf("Parse(%.20q) succeeded", c.raw)
		}
		got := problem.From(err)
		if got.Code != c.code || !strings.Contains(got.Detail, c.cause) || len(got.Detail) > 300 {
			t.Errorf("Parse(%.20q) = %s: %v; want %s with %q", c.raw, got.Code, got, c.code, c.cause)
		}
	}
}

func TestPrefix(t *testing.T) {
	for raw, want := range map[string]string{
		"": "", "  ": "", "Role::": "role::", " Dark \t": "dark ", "dark \u200b": "dark ", "ΟΔΟΣ": "οδοσ",
	} {
		if got, err := Prefix(raw); err != nil || got != want {
			t.Errorf("Prefix(%+q) = %+q, %v; want %+q", raw, got, err, want)
		}
	}
	for _, raw := range []string{"\xff", "a\x00", strings.Repeat("x", 256)} {
		if _, err := Prefix(raw); err == nil {
			t.Errorf("Prefix(%.20q) succeeded", raw)
		}
	}
}

func TestEveryCodePoint(t *testing.T) {
	for r := range unicode.MaxRune + 1 {
		if !utf8.ValidRune(r) {
			continue
		}
		key := fold(string(r))
		if key != string(r) && fold(key) != key {
			t.Errorf("%U folds to %+q, then to %+q", r, key, fold(key))
		}
		for _, same := range []string{string(unicode.SimpleFold(r)), norm.NFD.String(string(r))} {
			if same != string(r) && fold(same) != key {
				t.Errorf("%U folds to %+q, but %+q to %+q", r, key, same, fold(same))
			}
		}
	}
}

func TestFoldIsStableOnAwkwardSequences(t *testing.T) {
	awkward := rapid.RuneFrom([]rune("iIİıǰẖᾳΐßﬁｶﾞ각ᄀꭰ \u1161\u00ad\u0301\u0307\u0323\u0328\u0345\u034f\u0f73\u200d\ufe0f"))
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.StringOfN(awkward, 0, 20, -1).Draw(t, "raw")
		key := fold(raw)
		for _, same := range []string{key, norm.NFC.String(raw), norm.NFD.String(raw)} {
			if fold(same) != key {
				t.Fatalf("%+q folds to %+q, but %+q to %+q", raw, key, same, fold(same))
			}
		}
	})
}

func TestFastPathAgreesWithSlowPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.StringMatching(`[ aZ]{0,4}|[ -~]{0,20}|[\x00-\x7f]{0,4}|[a-z]{254,256}`).Draw(t, "raw")
		fast, fastErr := Parse(raw)
		slow, slowErr := parseUnicode(raw)
		if fast != slow || (fastErr == nil) != (slowErr == nil) {
			t.Fatalf("fast path: %q, %v; slow path: %q, %v", fast, fastErr, slow, slowErr)
		}
	})
}

func TestNormalASCIIDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { _, _ = Parse("role::shared lib") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"bug", " İ\u0323 ｶﾞ ", "ᾳ\u0301", "i" + strings.Repeat("\u0307\u0323", 20), "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		name, err := Parse(raw)
		if err != nil {
			return
		}
		if again, err := parseUnicode(name.Display); err != nil || again != name {
			t.Errorf("%+q parses as %+q, but its display name as %+q, %v", raw, name, again, err)
		}
		if again := fold(name.Key); again != name.Key {
			t.Errorf("%+q folds to %+q, then to %+q", raw, name.Key, again)
		}
		if prefix, err := Prefix(raw); err != nil || strings.TrimSuffix(prefix, " ") != name.Key {
			t.Errorf("Prefix(%+q) = %+q, %v; the key is %+q", raw, prefix, err, name.Key)
		}
	})
}
