package synonyms_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/cmd/tagshard/synonyms"
)

func TestRead(t *testing.T) {
	const both = "js>javascript py>python"
	for name, c := range map[string]struct{ text, want string }{
		"no header":            {"js,javascript\npy,python", both},
		"other order":          {"Id,TAG,Synonym,source\n1,javascript,js,x\n2,python,py,y\n", both},
		"spreadsheet":          {"\ufeffSynonyms;\r\n;\r\nSource Tag Name;Target Tag Name\r\njs;javascript\r\n\r\npy; python;", both},
		"tabs and bare CR":     {"js\tjavascript\rpy\tpython\r", both},
		"joined files":         {"alias,tag\njs,javascript\n\ufeffAlias,Tag\npy,python\n", both},
		"comma in a name":      {"pdx;Portland, Oregon\npy;python", "pdx>Portland, Oregon py>python"},
		"chain":                {"a,b\nc,d\nB,c\na,d", "a>d c>d B>d"},
		"cycle":                {"a,b\nb,c\nc,A\nd,D", "a>c b>c !3 !4"},
		"contradiction":        {"a,b\na,c", "a>b !2"},
		"bad rows":             {"synonym,tag\na\n,b\nc,d,e\n\"f\"g,h\n\xe9,i\nj,k", "j>k !2 !3 !4 !5 !6"},
		"open quote":           {"synonym,tag\n\"a,b\nc,d", "c>d !2"},
		"half a header":        {"tag,other names\npython,py", "refused"},
		"vague header":         {"Tags,Synonyms\npython,py", "refused"},
		"unnamed columns":      {"1,js,javascript", "refused"},
		"repeated column":      {"tag,alias,alias\na,b,c", "refused"},
		"two ways to split it": {"a,b;c", "refused"},
		"empty":                {"", "refused"},
	} {
		file, err := synonyms.Read(strings.NewReader(c.text))
		var got []string
		for _, pair := range file.Pairs {
			got = append(got, pair.Synonym.Display+">"+pair.Tag.Display)
		}
		for _, bad := range file.BadLines {
			got = append(got, fmt.Sprint("!", bad.Line))
		}
		if err != nil {
			got = append(got, "refused")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q and error %v, want %s", name, got, err, c.want)
		}
	}
}
