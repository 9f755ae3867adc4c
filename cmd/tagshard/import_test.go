package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// imports reads text from standard input, which must succeed.
func imports(t *testing.T, text string, args ...string) string {
	t.Helper()
	got := shell(t, text, append([]string{"import", "-"}, args...)...)
	if got.status != 0 || got.stderr != "" {
		t.Fatalf("import of %.200q: %+v", text, got)
	}
	return got.stdout
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestImportOfTables(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	t.Run("Jira repeats the column", func(t *testing.T) {
		imports(t, "Key,Labels,Labels,Labels\nX-1,api,,slow\n")
		prints(t, "api\nslow\n", "tags", "X-1")
	})
	t.Run("space after the separator, twice", func(t *testing.T) {
		t.Setenv("TAGSHARD_NAMESPACE", "twice")
		const table = "id,tags\na,ops\nb,\"db, ops\"\n"
		if got := imports(t, table); !strings.Contains(got, `tags from "tags" (split at ",")`) || !strings.Contains(got, "2 rows with 3 taggings") {
			t.Errorf("the summary is %q", got)
		}
		before := succeeds(t, "tags", "b", "--json")
		imports(t, table)
		prints(t, before, "tags", "b", "--json")
		prints(t, "ops\t2\ndb\t1\n", "popular", "--period", "all")
	})
	t.Run("byte order mark", func(t *testing.T) {
		imports(t, "\xef\xbb\xbfid,tags\n007,bond\n")
		prints(t, "007\n", "search", "bond")
	})
	t.Run("bad rows have their own line numbers", func(t *testing.T) {
		got := shell(t, "Report\n\nid,title,tags\nm,\"two\nlines\",x\n,no id,x\nn,caf\xe9,x\n\no,,\"\a\"\np,,x\n", "import", "-", "--json")
		var summary summaryJSON
		err := json.Unmarshal([]byte(got.stdout), &summary)
		lines := convert(summary.BadLines, func(bad badLineJSON) int64 { return bad.Line })
		if err != nil || got.status != 1 || summary.Failed != 3 || !reflect.DeepEqual(lines, []int64{6, 7, 9}) || !strings.Contains(got.stderr, "--encoding") {
			t.Errorf("%+v", got)
		}
		prints(t, "2\n", "search", "--count", "x")
	})
	t.Run("a doubt imports nothing", func(t *testing.T) {
		if got := shell(t, "id,tags\nq,doubt;y\nr,y|z\n", "import", "-"); got.status != 1 || !strings.Contains(got.stderr, "--separator") {
			t.Errorf("%+v", got)
		}
		prints(t, "", "tags", "q")
	})
	t.Run("ids that became decimals", func(t *testing.T) {
		if got := shell(t, "id,tags\n12.0,decimal\n", "import", "-"); got.status != 0 || !strings.Contains(got.stderr, `"12.0" is not the item "12"`) {
			t.Errorf("%+v", got)
		}
	})
	t.Run("an interrupted import runs again", func(t *testing.T) {
		var table strings.Builder
		for i := range 9000 {
			table.WriteString(strconv.Itoa(i) + "," + strings.Repeat("text ", 10) + ",again\n")
		}
		packed := gzipped(t, "id,title,tag\n"+table.String())
		if got := shell(t, packed[:len(packed)*9/10], "import", "-"); got.status != 1 || !strings.Contains(got.stderr, "safe to run again") {
			t.Errorf("%+v", got)
		}
		imports(t, packed)
		prints(t, "again\t9000\n", "complete", "again")
	})
}

func TestImportUnpacksAndDecodes(t *testing.T) {
	const table, line = "id\ttags\r\na\tcafé\r\n", `{"content_id":"a","tags":["café"]}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	if err != nil {
		t.Fatal(err)
	}
	legacy := strings.NewReplacer("é", "\xe9").Replace
	for text, encoding := range map[string]string{
		wide: "utf-8", gzipped(t, wide): "utf-8", gzipped(t, line): "utf-8", legacy(table): "cp1252", legacy(line): "latin1",
	} {
		file := filepath.Join(t.TempDir(), "items.dat")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got := succeeds(t, "import", file, "--dry-run", "--encoding", encoding)
		if !strings.Contains(got, `"café"`) || got != imports(t, text, "--dry-run", "--encoding", encoding) {
			t.Errorf("%q: %s", text, got)
		}
	}
	fails(t, "not known", "import", "-", "--encoding", "ansi")
	if got := shell(t, "nonsense\n"+line, "import", "-", "--dry-run"); !strings.Contains(got.stdout, "1 item with") {
		t.Errorf("JSON Lines with a bad first line: %+v", got)
	}
}

func TestALongPipeIsReadTwice(t *testing.T) {
	const rows = 3000
	table := "id,note,tags\n" + strings.Repeat("a,"+strings.Repeat("x", 4000)+",y\n", rows-1) + "b,,y;z\n"
	if got := imports(t, table, "--dry-run"); !strings.Contains(got, "3,000 rows with 3,001 taggings") {
		t.Error(got)
	}
}

func TestDryRun(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	got := shell(t, "id,title,tags\na,日本,Bug|ui\nb,,BUG\n,,x\na,,bug\n", "import", "-", "--dry-run")
	const want = `Header on line 1, delimited by ",": id from "id", tags from "tags" (split at "|"), snippet from "title".
LINE  ID  TAGS         SNIPPET
2     a   "Bug", "ui"  日本
3     b   "BUG"        -
5     a   "bug"        -

These spellings would become one tag, named by the first:
  "Bug", "BUG", "bug"

Would import 3 rows with 4 taggings: 2 distinct items and 2 distinct tags. Nothing was changed.
`
	if got.stdout != want || got.status != 1 || !strings.HasPrefix(got.stderr, "stdin line 4: the item id is empty") {
		t.Errorf("%+v", got)
	}
	prints(t, "0\n", "search", "--count")
}

// The counts are from Python's csv module.
func TestImportOfRealTables(t *testing.T) {
	startDev(t, "--data", t.TempDir())
	for name, want := range map[string]struct {
		rows, failed int64
		items, query string
		matches      string
	}{
		"movielens-movies.csv":        {9742, 0, "9742", "comedy", "3756"},
		"movielens-tags.csv":          {3683, 0, "1572", "funny", "22"},
		"stackoverflow-questions.csv": {24388, 15, "22728", "null", "33"},
	} {
		file := filepath.Join(filepath.Dir(debtagsFile), name)
		if _, err := os.Stat(file); err != nil {
			t.Skip(err)
		}
		t.Setenv("TAGSHARD_NAMESPACE", name)
		got := shell(t, "", "import", file, "--json")
		var summary summaryJSON
		if err := json.Unmarshal([]byte(got.stdout), &summary); err != nil || summary.Items != want.rows || summary.Failed != want.failed {
			t.Errorf("%s: %+v", name, got)
		}
		prints(t, want.items+"\n", "search", "--count")
		prints(t, want.matches+"\n", "search", "--count", want.query)
	}
}
