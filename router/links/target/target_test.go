package target

import (
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	for cause, urls := range map[string][]string{
		"must start with": {"", "example.org", "//example.org", "javascript:alert(1)", "ftp://example.org", "http:example.org", " http://example.org", "httpſ://example.org"},
		"credentials":     {"http://ada:hunter2@example.org", "https://good.example@bad.example/", "http://@example.org", `http://bad.example\@good.example`},
		"control":         {"http://example.org/\r\nSet-Cookie: a=b", "http://exa\tmple.org", "http://example.org/\x00", "http://example.org/\u0085", "http://example.org/\u202e"},
		"space":           {"http://example.org/a b"},
		"UTF-8":           {"http://example.org/\xff"},
		"host":            {"http://", "http:///example.org", `http://\example.org`, `http://a.example\.b.example`, "http://example.org:99999", "http://./", "http://[::1"},
		"limit is 4096":   {"http://example.org/" + strings.Repeat("a", MaxBytes)},
	} {
		for _, url := range urls {
			if _, err := Check(url); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("Check(%q) = %v, want an error about %q", url, err, cause)
			}
		}
	}
}

func TestSpellingsShareAPlace(t *testing.T) {
	for want, urls := range map[Place][]string{
		{Host: "xn--bcher-kva.example"}:                   {"http://bücher.example", "HTTPS://BÜCHER.example.:8443/#x", "http://b%C3%BCcher。example/", "http://XN--BCHER-KVA.example"},
		{Host: "192.0.2.1"}:                               {"http://192.0.2.1/", "http://3221225985", "http://0xc0.0.2.01"},
		{Host: "[2001:db8::1]"}:                           {"http://[2001:DB8:0::1]:80"},
		{Host: "example.org", Path: "/é/%", Query: "@=b"}: {"http://example.org/é/%?@=b", "http://example.org//x/%2e%2e/%c3%a9/%25/?%40=%62", `http://example.org/é\%?@=b`},
	} {
		for _, url := range urls {
			if got, err := Check(url); got != want || err != nil {
				t.Errorf("Check(%q) = %+v, %v, want %+v", url, got, err, want)
			}
		}
	}
}

// A browser goes where the Location says, so that must be the place that was checked.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{"https://example.org/كتاب?é=%41#é", "http://bücher.example:80/a/../%", "http://0x7f.1", "http://[::1]/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		place, err := Check(url)
		if err != nil {
			return
		}
		location := Location(url)
		if strings.ContainsFunc(location, func(r rune) bool { return r <= ' ' || r > '~' }) || Location(location) != location {
			t.Errorf("Location(%q) = %q", url, location)
		}
		if again, _ := Locate(location); again != place {
			t.Errorf("%q leads to %+v, and its Location to %+v", url, place, again)
		}
	})
}
