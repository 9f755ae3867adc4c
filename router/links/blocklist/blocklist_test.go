package blocklist

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tagshard/tagshard/router/links/target"
)

const sample = `0.0.0.0 one.example	Two.Example.   bücher.example # three names
# a comment
127.0.0.1 localhost localhost.localdomain
::1 ip6-localhost ip6-loopback
! another
 *.wild.example
bare.example#tight
198.51.100.7
2001:DB8::7

HTTPS://Pages.example:8443/bad/dir/#top
"http://pages.example/get?id=1"
pages.example/é ; no scheme
http://root.example/
`

const sampleEntries = "198.51.100.7 [2001:db8::7] bare.example one.example pages.example/bad/dir pages.example/get?id=1 " +
	"pages.example/é root.example/ two.example wild.example xn--bcher-kva.example"

func save(t *testing.T, path, text string) []string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func load(t *testing.T, text string) (*List, []Skipped, error) {
	return Load(save(t, filepath.Join(t.TempDir(), "list"), text))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"plain": sample, "BOM": "\ufeff" + sample, "UTF-16": utf16, "no last line end": strings.TrimSpace(sample),
		"CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"), "joined": sample + "\ufeff" + sample,
	} {
		list, skips, err := load(t, text)
		if err != nil || len(skips) > 0 || strings.Join(list.Entries(), " ") != sampleEntries {
			t.Errorf("%s: %v, %v, %v", name, list, skips, err)
		}
	}
}

func TestWhatEntriesCover(t *testing.T) {
	list, _, _ := load(t, sample)
	for blocked, urls := range map[bool][]string{
		true: {
			"http://one.example", "https://a.b.TWO.example.:8/x?y", "http://BÜCHER.example", "http://wild.example", "http://3325256711/", "http://[2001:db8:0::7]",
			"http://pages.example/bad/dir", "http://pages.example/x/../bad//%64ir/more?q", "http://pages.example/get?id=1#x", "http://pages.example/%C3%A9", "http://root.example/any",
		},
		false: {
			"http://none.example", "http://one.example.org", "http://example.org/one.example", "http://localhost", "http://127.0.0.1",
			"http://pages.example/", "http://pages.example/bad/directory", "http://pages.example/get?id=12", "http://pages.example/get", "http://www.root.example",
		},
	} {
		for _, url := range urls {
			if place, err := target.Check(url); err != nil || list.Blocks(place) != blocked {
				t.Errorf("%s: blocked should be %t (%v)", url, blocked, err)
			}
		}
	}
}

func TestBadLinesAreReported(t *testing.T) {
	for _, line := range []string{"com", "Exported on Monday", "||ads.example^", "a.example,phishing", "192.0.2.0/24", "http://a.example/caf\xe9", "ada@a.example"} {
		list, skips, err := load(t, "good.example\r\n"+line)
		if err != nil || list.Len() != 1 || len(skips) != 1 || !strings.Contains(skips[0].String(), "list line 2") {
			t.Errorf("%q: %v, %v, %v", line, list, skips, err)
		}
		if _, _, err := load(t, line); err == nil || !strings.Contains(err.Error(), "no entry") {
			t.Errorf("%q alone: %v", line, err)
		}
	}
}

func TestFailedReloadKeepsTheList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	files, err := Open(save(t, path, "old.example"), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{"", "old.example"}, {"<html>Not found</html>", "old.example"}, {"newer.example", "newer.example"}} {
		save(t, path, step[0])
		if files.Refresh(); files.Current().Entries()[0] != step[1] {
			t.Errorf("after %q the list is %v", step[0], files.Current().Entries())
		}
	}
}

func FuzzRead(f *testing.F) {
	for line := range strings.Lines(sample) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list := newList()
		list.addLines(text)
		for domain := range list.domains {
			// One that no URL can have is harmless. Any other must block its URLs.
			if place, err := target.Check("http://" + domain + "/x"); err == nil && !list.Blocks(place) {
				t.Errorf("the entry %q does not block %+v", domain, place)
			}
		}
		for page := range list.pages {
			if page.Path, page.Query = page.Path+"/below", ""; !list.Blocks(page) && !strings.Contains(text, "?") {
				t.Errorf("%q does not block %+v", text, page)
			}
		}
	})
}
