package client_test

import (
	"testing"

	"github.com/tagshard/tagshard/client"
)

func TestPunctuationKeepsTagsApart(t *testing.T) {
	c, names := newClient(t), []string{"c", "c++", "c#", ".net", "net", "a", "a+"}
	for _, name := range names {
		must(c.Attach(t.Context(), "item "+name, []string{name}))
	}
	for _, name := range names {
		for _, query := range []client.Query{{Text: name}, {All: []string{name}}, {TagID: must(c.TagByName(t.Context(), name)).ID}} {
			if hits := must(c.Search(t.Context(), query)).Items; len(hits) != 1 || hits[0].ID != "item "+name {
				t.Errorf("%+v found %v", query, hits)
			}
		}
	}
}
