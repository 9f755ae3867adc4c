package sheet

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/limits"
)

// readAll describes each row on a line, as "LINE ID [TAGS] SNIPPET" or "LINE! REASON".
func readAll(text string, options Options) (string, error) {
	layout, err := Inspect(strings.NewReader(text), options)
	if err != nil {
		return "", err
	}
	var lines []string
	for rows := NewReader(strings.NewReader(text), layout); ; {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return strings.Join(lines, "\n"), nil
		case isBadLine(err):
			lines = append(lines, fmt.Sprintf("%d! %v", rows.Line(), err))
		case err != nil:
			return "", err
		default:
			lines = append(lines, fmt.Sprintf("%d %s", rows.Line(), describe(row)))
		}
	}
}

func describe(row jsonl.Row) string {
	var tags []string
	for _, tag := range row.Tags {
		if tag.User != "" {
			tag.Name += " by " + tag.User
		}
		if !tag.At.IsZero() {
			tag.Name += " at " + tag.At.Format(time.RFC3339Nano)
		}
		tags = append(tags, tag.Name)
	}
	text := fmt.Sprintf("%s [%s]", row.ContentID, strings.Join(tags, "/"))
	if row.Snippet != nil {
		text += fmt.Sprintf(" %q", *row.Snippet)
	}
	return text
}

// matches takes "..." in want for any text within a line.
func matches(got, want string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$").MatchString(got)
}

func TestTables(t *testing.T) {
	columns := func(id, tags string) Options { return Options{Columns: map[Role]string{ID: id, Tags: tags}} }
	for _, c := range []struct {
		name, text, want string
		options          Options
	}{
		{name: "Jira", text: "Summary,Issue key,Issue id,Labels,Labels,Labels\nOops,X-1,10001,api,,slow", want: `2 X-1 [api/slow] "Oops"`},
		{name: "Jira through pandas", text: ",Key,Labels,Labels.1\n0,X-1,api,slow", want: "2 X-1 [api/slow]"},
		{name: "the first id counts", text: "Id,Tags,Id\n1,<c#><.net>,2", want: "2 1 [c#/.net]"},
		{name: "a tagging a row", text: "USERID,MOVIEID,TAG,TIMESTAMP\n2,7,\"a, b\",1445714994", want: "2 7 [a, b by 2 at 2015-10-24T19:29:54Z]"},
		{name: "a name beats an id", text: "item_id,tag_id,tag_name\na,5,x|y", want: "2 a [x|y]"},
		{name: "tagID", text: "itemID,tagID\na,x;y", want: "2 a [x;y]"},
		{name: "named columns", text: "id,Nr,Art\n1,a,x|y", options: columns("nr", "Art"), want: "2 a [x/y]"},
		{name: "no snippet", text: "id,title,tags\na,T,x", options: Options{Columns: map[Role]string{Snippet: None}}, want: "2 a [x]"},

		{name: "semicolons", text: "id;tags\r\na;x, y\r\n", want: "2 a [x/y]"},
		{name: "tabs", text: "id\ttitle\ttags\na\t\"Hi\" there\tx\nb\t\t\\N", want: "2 a [x] \"\\\"Hi\\\" there\"\n3 b []"},
		{name: "declared delimiter", text: "sep=:\nid:tags\na:x", want: "3 a [x]"},
		{name: "old Macintosh", text: "id,tags\ra,x\r\rb,y\r", want: "2 a [x]\n4 b [y]"},
		{name: "titles and empty rows", text: "Issues; all,,\n\"unclosed\n,,\n,id,tags\n,,\n\n,a,x", want: "7 a [x]"},
		{name: "padding", text: " id , tags \n a , \"x, y\" ", want: "2 a [x/y]"},
		{name: "joined files", text: "id,tags\na,x\n\ufeffID,Tags\nb,y", want: "2 a [x]\n4 b [y]"},
		{name: "quoted line breaks", text: "id,title,tags\r\na,\"1\r\n2\",\"x\r\ny\"\r\nb,,z", want: "2 a [x/y] \"1\\n2\"\n5 b [z]"},
		{name: "short row", text: "id,tags,title\na,x", want: "2 a [x]"},
		{name: "apostrophes outside an export", text: "id,title,tag\na,'+' fails,'=x", want: `2 a ['=x] "'+' fails"`},
		{name: "kept zeros", text: "id,tags\n=\"007\",'80s", want: "2 007 ['80s]"},

		{name: "lists", text: "id,tags\na,\"[\"\"x,y\"\",2,null]\"\nb,<p;q> <r>\nc,[WIP]|z\nd,[]", want: "2 a [x,y/2]\n3 b [p;q/r]\n4 c [[WIP]/z]\n5 d []"},
		{name: "chosen separator", text: "id,tags\na,\"x,y;<z>\"\nb,<p>", options: Options{Separator: ";"}, want: "2 a [x,y/<z>]\n3 b [<p>]"},
		{name: "spaces", text: "id,tag\na,x  y", options: Options{Separator: " "}, want: "2 a [x/y]"},
		{name: "no separator", text: "id,tags\na,\"x,y\"", options: Options{Separator: None}, want: "2 a [x,y]"},

		{name: "open quote", text: "id,tags\na,\"x\nb,y", want: "2! ...never closed\n3 b [y]"},
		{name: "stray quote", text: "id,tags\na,\"x\nb,\"y\"\nc,5\" disk", want: "2! ...closing quote...\n3 b [y]\n4 c [5\" disk]"},
		{name: "unquoted list", text: "id,tags,\na,x,y\nb,z,,", want: "2! ...more cells...\n3 b [z]"},
		{name: "footer", text: "id,tags\na,x\n(1 row)", want: "2 a [x]\n3! ...one cell..."},
		{name: "sum", text: "id,tags,points\ntotal,x,1\nTotal:,,1", want: "2 total [x]\n3! ...a sum..."},
		{name: "not UTF-8", text: "id,tags,note\na,caf\xe9,\nb,y,\xe9", want: "2! ...\"tags\"...not valid UTF-8\n3 b [y]"},
		{name: "rounded id", text: "id,tags\n1.23457E+15,x", want: "2! ...rounded..."},
		{name: "other lists", text: "id;tags\na;['x', 'y']\nb;{x,y}\nc;[[1]]", want: "2! ...not a JSON array...\n3! ...SQL array...\n4! ...not a name"},
	} {
		if got, err := readAll(c.text, c.options); err != nil || !matches(got, c.want) {
			t.Errorf("%s: error %v, got\n%s\nwant\n%s", c.name, err, got, c.want)
		}
	}
}

func TestDoubtsAboutTheWholeFile(t *testing.T) {
	late := "id,tags\na,x;y\n" + strings.Repeat("b,z\n", 100_000) + "c,x|y\n"
	for text, want := range map[string]string{
		late:                             `both ";" (line 2) and "|" (line 100003)`,
		"id,things\na,x":                 "--tags-column\nThe columns on line 1 are \"id\", \"things\"",
		"Report\nnr;tags\n1;x":           "--id-column\nThe columns on line 2 are \"nr\", \"tags\"",
		"post_id,site_id,tags\n":         `both "post_id" and "site_id"`,
		"id,post_id,tag\n":               `both "id" and "post_id"`,
		"a,x\nsquid,label\n":             "--id-column",
		"a,x\nb,y":                       "no header",
		"PK\x03\x04\x14":                 "save the sheet as CSV",
		"\x00n\x00r\x00,\x00x\x00\n\x00": "--encoding",
	} {
		if _, err := readAll(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error %v, want %q", text, err, want)
		}
	}
	if _, err := readAll("id,tags\n", Options{Columns: map[Role]string{User: "who"}}); err == nil || !strings.Contains(err.Error(), `--user-column: there is no column "who"`) {
		t.Errorf("a missing column: error %v", err)
	}
}

func TestAnOpenQuoteCostsOneRowOfALargeFile(t *testing.T) {
	row := "b," + strings.Repeat("y", 4000) + "\n"
	rows := 2 * limits.ImportLineBytes / len(row)
	got, err := readAll("id,tag\na,\"x\n"+strings.Repeat(row, rows), Options{})
	if err != nil || strings.Count(got, "!") != 1 || strings.Count(got, " b [") != rows {
		t.Errorf("error %v, got %.200s", err, got)
	}
}

func TestHopelessInputStops(t *testing.T) {
	for want, text := range map[string]string{
		"longer than the limit": strings.Repeat("x", limits.ImportLineBytes+1),
		"too many double":       strings.Repeat(strings.Repeat("x", 1000)+"\",\"y\n", 4000),
	} {
		if _, err := readAll("id,tag\n"+text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestARowCutShortIsNotRead(t *testing.T) {
	const text = "id,tag\na,whole\nb,hal"
	layout, err := Inspect(strings.NewReader(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	broken := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
	lines, err := io.ReadAll(NewConverter(NewReader(broken, layout), nil))
	if string(lines) != "\n"+`{"content_id":"a","tags":["whole"]}`+"\n" || err == nil {
		t.Errorf("read %q, then %v", lines, err)
	}
}
