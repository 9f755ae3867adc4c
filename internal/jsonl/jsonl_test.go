package jsonl

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 123e6, time.UTC)

var goodLines = map[string]Row{
	`{"content_id":"a"}`: {ContentID: "a"},
	`{ "tags": ["x", "\u00e9\""], "content_id": "a" }`:      {ContentID: "a", Tags: []Tagging{{Name: "x"}, {Name: `é"`}}},
	`{"content_id":12345678901234567890123,"tags":[]}`:      {ContentID: "12345678901234567890123"},
	`{"content_id":"a","snippet":null,"tags":null}`:         {ContentID: "a"},
	`{"content_id":"a","service":"s","scope":"","tags":[]}`: {ContentID: "a", Service: new("s"), Scope: new("")},
	`{"content_id":"a","tags":[{"name":"x","user":null}]}`:  {ContentID: "a", Tags: []Tagging{{Name: "x"}}},
	`{"content_id":"a","tags":[{"name":"x","user":"ana"}]}`: {ContentID: "a", Tags: []Tagging{{Name: "x", User: "ana"}}},
	`{"content_id":"a","tags":[{"name":"x","at":"2024-05-01T14:00:00.1239+02:00"}]}`: {
		ContentID: "a", Tags: []Tagging{{Name: "x", At: noon}},
	},
	`{"content_id":"a","tags":[{"name":"x","at":"2024-05-01 12:00:00.123Z"},{"name":"y","at":"2024-05-01T14:00:00.123+0200"}]}`: {
		ContentID: "a", Tags: []Tagging{{Name: "x", At: noon}, {Name: "y", At: noon}},
	},
}

var badLines = map[string]string{
	`[{"content_id":"a"}]`:                    "JSON array",
	`{`:                                       "pretty-printed",
	`  "content_id": "a",`:                    "not a JSON object",
	`{"content_id":"a"},`:                     `"," follows the object`,
	`{"content_id":"a",}`:                     "invalid JSON at byte",
	`{"content_id":"\ud800 alone"}`:           "surrogate",
	"{\"content_id\":\"caf\xe9\"}":            "not valid UTF-8",
	`{"tags":["x"]}`:                          "content_id is missing",
	`{"content_id":1.5}`:                      "a string or an integer",
	`{"content_id":null}`:                     "not null",
	`{"content_id":"a","content_id":"b"}`:     `"content_id" appears twice`,
	`{"content_id":"a","labels":[]}`:          `unknown field "labels"`,
	`{"content_id":"a","scope":7}`:            "scope must be a string",
	`{"content_id":"a","tags":"x,y"}`:         "tags must be a list",
	`{"content_id":"a","tags":["x",null]}`:    "tags[1] must be a name or {name, user, at}, not null",
	`{"content_id":"a","tags":[{}]}`:          "tags[0] has no name",
	`{"content_id":"a","tags":[{"id":"x"}]}`:  `unknown field "id" in tags[0]`,
	`{"content_id":"a","tags":[{"at":1}]}`:    "RFC 3339",
	`{"content_id":"a","tags":[{"at":"no"}]}`: "RFC 3339",
}

func TestGoodLines(t *testing.T) {
	for line, want := range goodLines {
		if row, err := NewReader(strings.NewReader(line)).Read(); err != nil || !reflect.DeepEqual(row, want) {
			t.Errorf("%s: got %+v, %v; want %+v", line, row, err, want)
		}
	}
}

func TestReadingGoesOnAfterABadLine(t *testing.T) {
	for line, cause := range badLines {
		r := NewReader(strings.NewReader(line + "\n" + `{"content_id":"next"}`))
		_, err := r.Read()
		if _, ok := errors.AsType[*problem.Error](err); !ok || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want a problem with %q", line, err, cause)
		}
		expectRow(t, r, "next", 2)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "{\"content_id\":\"é\"}\r\n\r\n \t\n\ufeff{\"content_id\":\"😀\"}"
	files := []string{text, text + "\n\n", "\ufeff" + text}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		file, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	for _, file := range files {
		r := NewReader(iotest.OneByteReader(strings.NewReader(file)))
		expectRow(t, r, "é", 1)
		expectRow(t, r, "😀", 4)
		if _, err := r.Read(); !errors.Is(err, io.EOF) {
			t.Errorf("%q ends with %v", file, err)
		}
	}
}

func TestByteOrderMarkDoesNotHideInvalidUTF8(t *testing.T) {
	if row, err := NewReader(strings.NewReader("\ufeff{\"content_id\":\"\xe9\"}")).Read(); err == nil {
		t.Errorf("read %+v", row)
	}
}

func TestLineLimit(t *testing.T) {
	padded := func(size int) string {
		const start = `{"content_id":"a"`
		return start + strings.Repeat(" ", size-len(start)-1) + "}\r\n"
	}
	const limit = limits.ImportLineBytes
	r := NewReader(strings.NewReader(padded(limit) + padded(limit+1) + padded(3*limit) + padded(20)))
	expectRow(t, r, "a", 1)
	for range 2 {
		if _, err := r.Read(); err == nil || problem.From(err).Code != problem.LimitExceeded {
			t.Errorf("line %d: %v", r.Line(), err)
		}
	}
	expectRow(t, r, "a", 4)
	if cap(r.long) > 2*limit {
		t.Errorf("holds %d bytes", cap(r.long))
	}
}

func TestFailedReadIsFinalAndNotABadLine(t *testing.T) {
	for _, cause := range []error{io.ErrUnexpectedEOF, problem.New(problem.Unavailable, "gone")} {
		r := NewReader(io.MultiReader(strings.NewReader("{\"content_id\":\"a\"}\n{\"content_id\":\"b\"}"), iotest.ErrReader(cause)))
		expectRow(t, r, "a", 1)
		for range 2 {
			_, err := r.Read()
			if _, bad := errors.AsType[*problem.Error](err); bad || err == nil || !strings.Contains(err.Error(), cause.Error()) {
				t.Errorf("after %v: %v", cause, err)
			}
		}
	}
}

func TestWriter(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	if w.Write(Row{ContentID: "\xff"}) == nil {
		t.Error("wrote invalid UTF-8")
	}
	err := errors.Join(
		w.Write(Row{ContentID: "a"}),
		w.Write(Row{ContentID: "b", Snippet: new("<é>\n"), Tags: []Tagging{{Name: "x"}, {Name: "y", User: "ana", At: noon}}}),
		w.Flush())
	const want = `{"content_id":"a","tags":[]}
{"content_id":"b","snippet":"<é>\n","tags":["x",{"name":"y","user":"ana","at":"2024-05-01T12:00:00.123Z"}]}
`
	if err != nil || out.String() != want {
		t.Errorf("wrote %s, %v; want %s", &out, err, want)
	}
}

func expectRow(t *testing.T, r *Reader, id string, line int64) {
	t.Helper()
	if row, err := r.Read(); err != nil || row.ContentID != id || r.Line() != line {
		t.Errorf("read %+v, %v on line %d; want %q on line %d", row, err, r.Line(), id, line)
	}
}

func FuzzRoundTrip(f *testing.F) {
	for line := range goodLines {
		f.Add(line)
	}
	for line := range badLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, file string) {
		row, err := NewReader(strings.NewReader(file)).Read()
		if err != nil {
			if !errors.Is(err, io.EOF) && problem.From(err).Code == problem.Internal {
				t.Errorf("unexplained error: %v", err)
			}
			return
		}
		var out bytes.Buffer
		w := NewWriter(&out)
		if err := errors.Join(w.Write(row), w.Flush()); err != nil {
			t.Fatal(err)
		}
		if again, err := NewReader(&out).Read(); err != nil || !reflect.DeepEqual(row, again) {
			t.Errorf("%+v came back as %+v, %v", row, again, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const line = `{"content_id":"item-1234567","service":"wiki","tags":["bug","backend","role::program"]}` + "\n"
	r := NewReader(strings.NewReader(strings.Repeat(line, b.N)))
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		if _, err := r.Read(); err != nil {
			b.Fatal(err)
		}
	}
}
