package recall

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/routertest"
)

const dataDir = "../../../shared/data"

type routerTarget struct {
	router *router.Router
	token  string
}

func (t *routerTarget) Import(ctx context.Context, lines io.Reader) error {
	summary, err := t.router.Import(ctx, router.Caller{}, lines)
	t.token = summary.GetToken()
	return err
}

func (t *routerTarget) Suggest(ctx context.Context, text string, tagNames []string, limit int) (names []string, err error) {
	answer, err := t.router.Suggest(ctx, router.Caller{},
		&api.Suggest{Text: text, TagNames: tagNames, Limit: int64(limit), Freshness: &api.Freshness{Token: t.token}})
	for _, tag := range answer.GetTags() {
		names = append(names, tag.Name)
	}
	return names, err
}

func TestRecallOnRealData(t *testing.T) {
	// The figures are those of an equal blend of the same signals, known to within this much.
	const tolerance = 0.02
	for file, want := range map[string]struct{ a, b float64 }{
		"debtags.jsonl":               {0.81, 0.83},
		"stackoverflow-questions.csv": {0.57, 0.63},
	} {
		t.Run(file, func(t *testing.T) {
			path := filepath.Join(dataDir, file)
			if _, err := os.Stat(path); err != nil || testing.Short() {
				t.Skip("needs the real data, and a few seconds")
			}
			result, err := Run(t.Context(), &routerTarget{router: routertest.New(t)}, path)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(result)
			if result.A.Recall < want.a-tolerance || result.B.Recall < want.b-tolerance {
				t.Errorf("want %.2f and %.2f", want.a, want.b)
			}
		})
	}
}

// fixedTarget always suggests the same tags.
type fixedTarget struct {
	loaded string
	asked  []string
}

func (t *fixedTarget) Import(_ context.Context, lines io.Reader) error {
	data, err := io.ReadAll(lines)
	t.loaded = string(data)
	return err
}

func (t *fixedTarget) Suggest(_ context.Context, text string, tagNames []string, _ int) ([]string, error) {
	t.asked = append(t.asked, fmt.Sprint(text, tagNames))
	return []string{"C#", "other"}, nil
}

func TestProtocol(t *testing.T) {
	var rows strings.Builder
	rows.WriteString("Id,Title,Tags,Id\n")
	for id := range 200 {
		fmt.Fprintf(&rows, "%d,title %[1]d;,<linq><c#><.net>,7\n", id%100)
	}
	path := filepath.Join(t.TempDir(), "questions.csv")
	if err := os.WriteFile(path, []byte(rows.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	target := &fixedTarget{}
	result, err := Run(t.Context(), target, path)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%.3f %.3f %d", result.A.Recall, result.B.Recall, result.Loaded+result.A.Items); got != "0.333 1.000 100" {
		t.Errorf("recall A, recall B and distinct items are %s", got)
	}
	for _, asked := range target.asked {
		title, given, _ := strings.Cut(asked, ";")
		if strings.Contains(target.loaded, title+";") || !slices.Contains([]string{"[]", "[.net linq]"}, given) {
			t.Errorf("asked for %q, which was loaded or has the wrong tags", asked)
		}
	}
}
