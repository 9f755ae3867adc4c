package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
)

var seedTables = []string{
	"id,tags\na,\"x, y\"\r\nb,<p><q>\n\nc,\"[\"\"r\"\"]\"",
	"Title\rkey;labels;labels;at\r1;\"x\r\ny\";'=z;01/02/2024\r2;\"open\r3;\xff",
	"sep=\t\nmovieId\ttag\ttimestamp\n1\t\"a\" b\t1445714994\n",
}

// Whatever the text, each row converts to JSON Lines that read back as that row, on that line.
func FuzzReader(f *testing.F) {
	for _, seed := range seedTables {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		layout, err := Inspect(strings.NewReader(text), Options{})
		if err != nil {
			return
		}
		rows := NewReader(strings.NewReader(text), layout)
		converted := jsonl.NewReader(NewConverter(NewReader(strings.NewReader(text), layout), func(int64, *problem.Error) {}))
		for lastLine := layout.HeaderLine; ; lastLine = rows.Line() {
			want, wantErr := rows.Read()
			if rows.Line() <= lastLine && !errors.Is(wantErr, io.EOF) {
				t.Fatalf("line %d follows line %d", rows.Line(), lastLine)
			}
			if isBadLine(wantErr) {
				continue
			}
			got, err := converted.Read()
			if errors.Is(wantErr, io.EOF) && errors.Is(err, io.EOF) {
				return
			}
			if wantErr != nil || err != nil || describe(got) != describe(want) || converted.Line() != rows.Line() {
				t.Fatalf("line %d is %s (%v), but converts to line %d, %s (%v)", rows.Line(), describe(want), wantErr, converted.Line(), describe(got), err)
			}
		}
	})
}

// Valid CSV splits as encoding/csv has it, wherever the buffer happens to end.
func FuzzRecords(f *testing.F) {
	f.Add("a,\"b\"\"\r\nc\",\r\n\r\n,d\n\"\",e", uint8(3))
	f.Fuzz(func(t *testing.T, text string, firstRead uint8) {
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		wanted, err := reference.ReadAll()
		if err != nil || strings.Count(text, "\r") != strings.Count(text, "\r\n") {
			return
		}
		cut := min(int(firstRead), len(text))
		source := bufio.NewReaderSize(io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])), len(text)+1)
		_, _ = source.Peek(1)
		rows := newRecords(source, ',')
		for _, want := range slices.DeleteFunc(wanted, func(cells []string) bool { return countFilled(cells) == 0 }) {
			got, err := rows.read()
			if err != nil || !slices.EqualFunc(got, want, func(a, b string) bool { return strings.TrimSpace(lineBreaks.Replace(a)) == strings.TrimSpace(b) }) {
				t.Fatalf("got %q, error %v, want %q", got, err, want)
			}
		}
		if extra, err := rows.read(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last record: %q, error %v", extra, err)
		}
	})
}

// What is written reads back exactly, and no cell of it is a formula.
func FuzzRoundTrip(f *testing.F) {
	for _, text := range []string{
		"=1+1", "+a", "-a", "@a", "\t=a", "'=a", "''-", "'", "'80s", " a ", "a\r\nb", "a\nb", "\r", `="7"`, `\N`, "null",
		"<a><b>", `["a"]`, "{a}", `a,"b";c|d`, "1E+5", "＝a", "content_id", "\ufeffa", "\x00",
	} {
		f.Add(text, text, text, text)
	}
	f.Fuzz(func(t *testing.T, id, snippet, tag, user string) {
		name, err := tagname.Parse(tag)
		if err != nil {
			name.Display = "x"
		}
		if id == "" || snippet == "" || !utf8.ValidString(id+" "+snippet+" "+user) {
			return
		}
		want := jsonl.Row{
			ContentID: id, Service: &snippet, Scope: &id, Snippet: &snippet,
			Tags: []jsonl.Tagging{{Name: name.Display, User: user, At: time.UnixMilli(1714555800007).UTC()}},
		}
		var file strings.Builder
		w := NewWriter(&file)
		if err := errors.Join(w.Write(want), w.Flush()); err != nil {
			t.Fatal(err)
		}
		table, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
		if err != nil || slices.ContainsFunc(table[1], func(cell string) bool { return strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 }) {
			t.Fatalf("wrote %q, error %v", file.String(), err)
		}
		layout, err := Inspect(strings.NewReader(file.String()), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := NewReader(strings.NewReader(file.String()), layout).Read(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q reads as %s, error %v", file.String(), describe(got), err)
		}
	})
}
