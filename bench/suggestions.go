package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tagshard/tagshard/bench/recall"
	"github.com/tagshard/tagshard/client"
)

// RunRecall measures the recall of suggestions on a file, in a new namespace that it names on progress.
func RunRecall(ctx context.Context, server Server, path string, progress io.Writer) (recall.Result, error) {
	namespace := "bench-recall-" + strings.ToLower(rand.Text())
	c, err := server.connect(client.WithNamespace(namespace))
	if err != nil {
		return recall.Result{}, err
	}
	_, _ = fmt.Fprintln(progress, "using namespace", namespace)
	result, err := recall.Run(ctx, recallTarget{c}, path)
	return result, errors.Join(err, c.Close())
}

type recallTarget struct{ client *client.Client }

func (t recallTarget) Import(ctx context.Context, lines io.Reader) error {
	return fill(ctx, t.client, lines)
}

func (t recallTarget) Suggest(ctx context.Context, text string, tagNames []string, limit int) (names []string, err error) {
	suggestions, err := t.client.Suggest(ctx, client.SuggestQuery{Text: text, Tags: tagNames, Limit: limit})
	for _, suggestion := range suggestions {
		names = append(names, suggestion.Name)
	}
	return names, err
}
